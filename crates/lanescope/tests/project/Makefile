# As old projects have it: a fixed place for CUDA, and a GPU that nvcc no longer supports.
CUDA_PATH = /usr/local/cuda-10.2
NVCC = $(CUDA_PATH)/bin/nvcc -gencode arch=compute_35,code=sm_35

app: main.o kernels.o halve.o
	$(NVCC) -cudart static $^ -lcuda -o $@

%.o: %.cu
	$(NVCC) -dc $< -o $@
