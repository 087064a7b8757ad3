// csrgemm and csrgemm2, by SpGEMM. That finds the pattern and the values together, so each of a
// program's two steps computes the whole product.
#include "shim/cusparse/conversions.h"
#include "shim/cusparse/sums.h"

namespace cudnn_shim::cusparse {

// What csrgemm2's counting step needs to know, and is not told.
struct InfoObject {
  bool has_product = false;
  bool has_addend = false;
};

namespace {

// SpGEMM transposes nothing. `a` has the shape that it takes on in the product.
Csr as_factor(Call& call, int op, Csr a, bool is_pattern) {
  check_operation(op);
  check_shape(a);
  if (op != operation::kPlain) std::swap(a.rows, a.columns);
  a = recounted(call, a);
  if (is_pattern) a = with_any_values(call, a);
  if (op != operation::kPlain) a = transposed(call, a);
  return op == operation::kConjugateTranspose ? conjugated(call, a) : a;
}

Csr run_spgemm(Call& call, const Csr& a, const Csr& b) {
  if (a.count == 0 || b.count == 0) return {a.rows, b.columns, 0, nullptr, nullptr, nullptr};
  int* offsets = call.new_indices(a.rows + size_t{1});
  const auto left = describe(call, a);
  const auto right = describe(call, with_base(call, b, a.base));
  const auto result = describe(call, Csr{a.rows, b.columns, 0, nullptr, offsets, nullptr, a.base});
  Info made = nullptr;
  check(native::SpGEMM_createDescr(&made));
  const Owned<Info, native::SpGEMM_destroyDescr> plan(made);
  const void* one = call.one();
  const void* zero = call.zero();
  const auto step = [&](auto function, auto... last) {
    check(function(call.handle(), operation::kPlain, operation::kPlain, one, left.get(),
                   right.get(), zero, result.get(), call.type(), kDefaultAlgorithm, plan.get(),
                   last...));
  };
  for (const auto function : {native::SpGEMM_workEstimation, native::SpGEMM_compute}) {
    size_t bytes = 0;
    step(function, &bytes, nullptr);
    step(function, &bytes, call.scratch(bytes));
  }
  const int count = count_of(result.get());
  void* values = call.zeros(count);
  int* indices = call.new_indices(count);
  if (count != 0) {
    check(native::CsrSetPointers(result.get(), offsets, indices, values));
    step(native::SpGEMM_copy);
  }
  return {a.rows, b.columns, count, values, offsets, indices, a.base};
}

Csr product_of(Call& call, int op_a, const Csr& a, int op_b, const Csr& b) {
  return run_spgemm(call, as_factor(call, op_a, a, false), as_factor(call, op_b, b, false));
}

Csr pattern_of_product(Call& call, int op_a, const Csr& a, int op_b, const Csr& b) {
  return run_spgemm(call, as_factor(call, op_a, a, true), as_factor(call, op_b, b, true));
}

// A matrix as a program passes it. Its descriptor is looked at only if its term is wanted.
struct Argument {
  Descr descr;
  Csr matrix;

  Csr get() const {
    Csr based = matrix;
    based.base = base_of(descr);
    return based;
  }
};

void write_product_and_sum(Call& call, const void* alpha, const Argument& a, const Argument& b,
                           const void* beta, const Argument& d, Descr descr, void* values,
                           const int* offsets, int* indices) {
  require(alpha != nullptr || beta != nullptr);
  const Term none = no_term(d.matrix.rows, d.matrix.columns);
  const Term product =
      alpha == nullptr
          ? none
          : Term{alpha, product_of(call, operation::kPlain, a.get(), operation::kPlain, b.get())};
  write_entries(call, product, beta == nullptr ? none : Term{beta, d.get()}, descr, values, offsets,
                indices);
}

}  // namespace

Status upgrade::count_product(Handle handle, int op_a, int op_b, int m, int n, int k, Descr descr_a,
                              int nnz_a, const int* offsets_a, const int* indices_a, Descr descr_b,
                              int nnz_b, const int* offsets_b, const int* indices_b, Descr descr_c,
                              int* offsets_c, int* total) {
  Call call(handle, data_type::kFloat);
  const Csr a{m, k, nnz_a, nullptr, offsets_a, indices_a, base_of(descr_a)};
  const Csr b{k, n, nnz_b, nullptr, offsets_b, indices_b, base_of(descr_b)};
  count_entries(call, {call.one(), pattern_of_product(call, op_a, a, op_b, b)}, no_term(m, n),
                descr_c, offsets_c, total);
  return Status::kSuccess;
}

IN_EACH_TYPE(
    upgrade::product,
    (Handle handle, int op_a, int op_b, int m, int n, int k, Descr descr_a, int nnz_a,
     const void* values_a, const int* offsets_a, const int* indices_a, Descr descr_b, int nnz_b,
     const void* values_b, const int* offsets_b, const int* indices_b, Descr descr_c,
     void* values_c, const int* offsets_c, int* indices_c),
    write_entries(call,
                  {call.one(),
                   product_of(call, op_a,
                              {m, k, nnz_a, values_a, offsets_a, indices_a, base_of(descr_a)}, op_b,
                              {k, n, nnz_b, values_b, offsets_b, indices_b, base_of(descr_b)})},
                  no_term(m, n), descr_c, values_c, offsets_c, indices_c))

Status upgrade::create_terms(Info* info) {
  required(info) = new InfoObject;
  return Status::kSuccess;
}

Status upgrade::destroy_terms(Info info) {
  delete info;
  return Status::kSuccess;
}

// A null factor leaves its term out, and the term's other arguments are then not looked at.
Status upgrade::choose_terms(Handle handle, int m, int n, int k, const void* alpha,
                             Descr /*descr_a*/, int /*nnz_a*/, const int* /*offsets_a*/,
                             const int* /*indices_a*/, Descr /*descr_b*/, int /*nnz_b*/,
                             const int* /*offsets_b*/, const int* /*indices_b*/, const void* beta,
                             Descr /*descr_d*/, int /*nnz_d*/, const int* /*offsets_d*/,
                             const int* /*indices_d*/, Info info, size_t* bytes) {
  require(handle != nullptr, Fault::kNotInitialized);
  require(m >= 0 && n >= 0 && k >= 0 && (alpha != nullptr || beta != nullptr));
  required(info) = {alpha != nullptr, beta != nullptr};
  required(bytes) = kUnusedBufferBytes;
  return Status::kSuccess;
}

Status upgrade::count_product_and_sum(Handle handle, int m, int n, int k, Descr descr_a, int nnz_a,
                                      const int* offsets_a, const int* indices_a, Descr descr_b,
                                      int nnz_b, const int* offsets_b, const int* indices_b,
                                      Descr descr_d, int nnz_d, const int* offsets_d,
                                      const int* indices_d, Descr descr_c, int* offsets_c,
                                      int* total, Info info, void* /*buffer*/) {
  Call call(handle, data_type::kFloat);
  const auto [has_product, has_addend] = required(info);
  require(has_product || has_addend);
  Term product = {call.one(), no_term(m, n).matrix};
  Term addend = product;
  if (has_product)
    product.matrix = pattern_of_product(
        call, operation::kPlain, {m, k, nnz_a, nullptr, offsets_a, indices_a, base_of(descr_a)},
        operation::kPlain, {k, n, nnz_b, nullptr, offsets_b, indices_b, base_of(descr_b)});
  if (has_addend)
    addend.matrix =
        with_any_values(call, {m, n, nnz_d, nullptr, offsets_d, indices_d, base_of(descr_d)});
  count_entries(call, product, addend, descr_c, offsets_c, total);
  return Status::kSuccess;
}

IN_EACH_TYPE(upgrade::product_and_sum,
             (Handle handle, int m, int n, int k, const void* alpha, Descr descr_a, int nnz_a,
              const void* values_a, const int* offsets_a, const int* indices_a, Descr descr_b,
              int nnz_b, const void* values_b, const int* offsets_b, const int* indices_b,
              const void* beta, Descr descr_d, int nnz_d, const void* values_d,
              const int* offsets_d, const int* indices_d, Descr descr_c, void* values_c,
              const int* offsets_c, int* indices_c, Info /*info*/, void* /*buffer*/),
             write_product_and_sum(call, alpha,
                                   {descr_a, {m, k, nnz_a, values_a, offsets_a, indices_a}},
                                   {descr_b, {k, n, nnz_b, values_b, offsets_b, indices_b}}, beta,
                                   {descr_d, {m, n, nnz_d, values_d, offsets_d, indices_d}},
                                   descr_c, values_c, offsets_c, indices_c))

}  // namespace cudnn_shim::cusparse
