# Builds a version of Fletcher in the current folder: make -f .../Makefile openmp
VPATH := $(dir $(lastword $(MAKEFILE_LIST)))
FLAGS := -std=c++17 -O3
# As Debian has Kokkos. It has only the serial back end.
KOKKOS ?= -I/usr/include/trilinos -ltrilinos_kokkoscore
OFFLOAD ?= -foffload=disable
HIP_ARCH ?= gfx90a

migrated: main.cu host.h
	portproof cc $(FLAGS) $< -o $@
cuda: main.cu host.h
	nvcc $(FLAGS) $< -o $@
hip: hip.cpp host.h
	HIP_PLATFORM=amd hipcc $(FLAGS) --offload-arch=$(HIP_ARCH) $< -o $@
kokkos: kokkos.cpp cells.h host.h
	$(CXX) $(FLAGS) -march=native $< $(KOKKOS) -o $@
openmp: openmp.cpp cells.h host.h
	$(CXX) $(FLAGS) -march=native -fopenmp $(OFFLOAD) $< -o $@
