# As a course would write it, for nvcc. Run it from another folder, with VPATH set to this one.
NVCC = nvcc
FLAGS = -O3 -m64 -std=c++14 -lineinfo -gencode arch=compute_80,code=sm_80 -Xcompiler -Wall,-Wextra \
	-Xptxas=-v -I/usr/local/cuda/include

program: main.o device_link.o libparts.a
	$(NVCC) -o $@ main.o device_link.o -L. -lparts -L/usr/local/cuda/lib64 -lcudart -lm

libparts.a: other.o allocate.o expected.o
	$(NVCC) -lib $^ -o $@

device_link.o: main.o other.o
	$(NVCC) -dlink $^ -o $@

%.o: %.cu
	$(NVCC) $(FLAGS) -MMD -dc $<

%.o: %.c
	$(NVCC) -c $< -o $@

%.o: %.cpp
	$(NVCC) $(FLAGS) --compile $< --output-file=$@
