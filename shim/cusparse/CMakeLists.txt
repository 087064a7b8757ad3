# Eight files have about 500 exports each, whose own time is nothing beside a kernel launch. With a
# frame pointer, the unwinding tables need no entry for each argument that is pushed.
set(OPTIMIZE_FOR size)
add_compile_options(-fno-omit-frame-pointer)
add_shims(cusparse answers.cpp call.cpp conversions.cpp coo.cpp count_guard.cpp dense_products.cpp
  operands.cpp sparse_products.cpp spmm.cpp sums.cpp triangular.cpp tridiagonal.cpp vectors.cpp)
