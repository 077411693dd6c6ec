// The source of the object that `heddle-nvcc -dlink` writes: the runtime links device code.
typedef int nothing; // C has no empty files
