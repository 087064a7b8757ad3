// The functions of MAGMA 2 whose prototypes we know. tests/symbols/magma holds them to its headers.
//
// A row has the two halves of a name, between which a precision's letter goes, and a prototype. In
// it T is that precision's number and R its real part. A refused routine has a row so that it can
// fail through its `Info*`.
#pragma once

#include "symbols/magma/types.h"

// A user's X takes the whole name, its second half, T, R and the prototype.
#define MAGMA_REAL(X, prefix, name, ...)              \
  X(prefix##s##name, name, float, float, __VA_ARGS__) \
  X(prefix##d##name, name, double, double, __VA_ARGS__)
#define MAGMA_COMPLEX_ONLY(X, prefix, name, ...)               \
  X(prefix##c##name, name, Complex<float>, float, __VA_ARGS__) \
  X(prefix##z##name, name, Complex<double>, double, __VA_ARGS__)
#define MAGMA_BOTH(FOR_REAL, FOR_COMPLEX, ...) \
  MAGMA_REAL(FOR_REAL, __VA_ARGS__) MAGMA_COMPLEX_ONLY(FOR_COMPLEX, __VA_ARGS__)

// clang-format off
#define MAGMA_ROUTINES(SERVED, REFUSED) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getrf_gpu, int(int m, int n, T* a, int lda, int* pivots, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getrf_nopiv_gpu, int(int m, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getrs_gpu, int(Transpose, int n, int count, T* a, int lda, int* pivots, T* b, int ldb, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, gesv_gpu, int(int n, int count, T* a, int lda, int* pivots, T* b, int ldb, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getri_gpu, int(int n, T* a, int lda, int* pivots, T* work, int size, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, potrf_gpu, int(Triangle, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, potrs_gpu, int(Triangle, int n, int count, T* a, int lda, T* b, int ldb, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, potri_gpu, int(Triangle, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, geqrf2_gpu, int(int m, int n, T* a, int lda, T* factors, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, geqrf_gpu, int(int m, int n, T* a, int lda, T* factors, T* blocks, Info*)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, gels_gpu, int(Transpose, int m, int n, int count, T* a, int lda, T* b, int ldb, T* work, int size, Info*)) \
  MAGMA_REAL(SERVED, magma_, orgqr_gpu, int(int m, int n, int k, T* a, int lda, T* factors, T* blocks, int block_size, Info*)) \
  MAGMA_REAL(SERVED, magma_, syevd_gpu, int(Vectors, Triangle, int n, T* a, int lda, R* values, T* copy, int ldcopy, T* work, int size, int* integer_work, int integer_size, Info*)) \
  MAGMA_REAL(SERVED, magma_, geev, int(Vectors left, Vectors right, int n, T* a, int lda, R* real, R* imaginary, T* vl, int ldvl, T* vr, int ldvr, T* work, int size, Info*)) \
  MAGMA_REAL(SERVED, magma_, gesdd, int(Vectors, int m, int n, T* a, int lda, R* values, T* u, int ldu, T* vt, int ldvt, T* work, int size, int* integer_work, Info*)) \
  MAGMA_REAL(SERVED, magma_, trsm_v1, void(Side, Triangle, Transpose, Diagonal, int m, int n, T alpha, T* a, int lda, T* b, int ldb)) \
  MAGMA_REAL(SERVED, magma_, trsm, void(Side, Triangle, Transpose, Diagonal, int m, int n, T alpha, T* a, int lda, T* b, int ldb, Queue)) \
  MAGMA_BOTH(SERVED, SERVED, magma_get_, geqrf_nb, int(int m, int n)) \
  MAGMA_BOTH(SERVED, SERVED, magma_get_, getri_nb, int(int n)) \
  \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getrf_batched, int(int m, int n, T** a, int lda, int** pivots, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getrf_nopiv_batched, int(int m, int n, T** a, int lda, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getrs_batched, int(Transpose, int n, int count, T** a, int lda, int** pivots, T** b, int ldb, BatchSize, Queue)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, gesv_batched, int(int n, int count, T** a, int lda, int** pivots, T** b, int ldb, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, getri_outofplace_batched, int(int n, T** a, int lda, int** pivots, T** inverse, int ldi, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, potrf_batched, int(Triangle, int n, T** a, int lda, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(SERVED, REFUSED, magma_, potrs_batched, int(Triangle, int n, int count, T** a, int lda, T** b, int ldb, BatchSize, Queue)) \
  MAGMA_REAL(SERVED, magmablas_, trsm_batched, void(Side, Triangle, Transpose, Diagonal, int m, int n, T alpha, T** a, int lda, T** b, int ldb, BatchSize, Queue)) \
  \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, getrf, int(int m, int n, T* a, int lda, int* pivots, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, gesv, int(int n, int count, T* a, int lda, int* pivots, T* b, int ldb, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, potrf, int(Triangle, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, potri, int(Triangle, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, posv, int(Triangle, int n, int count, T* a, int lda, T* b, int ldb, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, posv_gpu, int(Triangle, int n, int count, T* a, int lda, T* b, int ldb, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, posv_batched, int(Triangle, int n, int count, T** a, int lda, T** b, int ldb, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, trtri, int(Triangle, Diagonal, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, trtri_gpu, int(Triangle, Diagonal, int n, T* a, int lda, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, geqrf, int(int m, int n, T* a, int lda, T* factors, T* work, int size, Info*)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, geqrf_batched, int(int m, int n, T** a, int lda, T** factors, Info*, BatchSize, Queue)) \
  MAGMA_BOTH(REFUSED, REFUSED, magma_, gels, int(Transpose, int m, int n, int count, T* a, int lda, T* b, int ldb, T* work, int size, Info*)) \
  MAGMA_REAL(REFUSED, magma_, sytrf, int(Triangle, int n, T* a, int lda, int* pivots, Info*)) \
  MAGMA_REAL(REFUSED, magma_, geqp3, int(int m, int n, T* a, int lda, int* order, T* factors, T* work, int size, Info*)) \
  MAGMA_REAL(REFUSED, magma_, syevd, int(Vectors, Triangle, int n, T* a, int lda, R* values, T* work, int size, int* integer_work, int integer_size, Info*)) \
  MAGMA_REAL(REFUSED, magma_, gesvd, int(Vectors left, Vectors right, int m, int n, T* a, int lda, R* values, T* u, int ldu, T* vt, int ldvt, T* work, int size, Info*)) \
  MAGMA_COMPLEX_ONLY(REFUSED, magma_, hetrf, int(Triangle, int n, T* a, int lda, int* pivots, Info*)) \
  MAGMA_COMPLEX_ONLY(REFUSED, magma_, ungqr_gpu, int(int m, int n, int k, T* a, int lda, T* factors, T* blocks, int block_size, Info*)) \
  MAGMA_COMPLEX_ONLY(REFUSED, magma_, heevd, int(Vectors, Triangle, int n, T* a, int lda, R* values, T* work, int size, R* real_work, int real_size, int* integer_work, int integer_size, Info*)) \
  MAGMA_COMPLEX_ONLY(REFUSED, magma_, heevd_gpu, int(Vectors, Triangle, int n, T* a, int lda, R* values, T* copy, int ldcopy, T* work, int size, R* real_work, int real_size, int* integer_work, int integer_size, Info*)) \
  MAGMA_COMPLEX_ONLY(REFUSED, magma_, geev, int(Vectors left, Vectors right, int n, T* a, int lda, T* values, T* vl, int ldvl, T* vr, int ldvr, T* work, int size, R* real_work, Info*)) \
  MAGMA_COMPLEX_ONLY(REFUSED, magma_, gesdd, int(Vectors, int m, int n, T* a, int lda, R* values, T* u, int ldu, T* vt, int ldvt, T* work, int size, R* real_work, int* integer_work, Info*))

// Those without a precision are all served. X takes the name without "magma_", and the prototype.
#define MAGMA_HELPERS(X) \
  X(init, int()) \
  X(finalize, int()) \
  X(queue_create_internal, void(int device, Queue*, const char* caller, const char* file, int line)) \
  X(queue_create_from_cuda_internal, void(int device, Stream, void* blas, void* sparse, Queue*, const char* caller, const char* file, int line)) \
  X(queue_sync_internal, void(Queue, const char* caller, const char* file, int line)) \
  X(queue_destroy_internal, void(Queue, const char* caller, const char* file, int line)) \
  X(malloc_pinned, int(void** memory, size_t bytes)) \
  X(free_pinned_internal, int(void* memory, const char* caller, const char* file, int line))
// clang-format on
