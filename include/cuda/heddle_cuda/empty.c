// The source of the object that `heddle-nvcc -dlink` writes: the runtime links device code.
