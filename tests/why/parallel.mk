# A healthy parallel build: the time goes on computing in cc1.
all: one.o two.o three.o four.o

%.o: kernels.c
	cc -O1 -c -o $@ $<
