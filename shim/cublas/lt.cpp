// cuBLASLt: generation 10 named arithmetic by data types, and 12 and 13 removed attributes.
#include <cstring>

#include "shim/cublas/routes.h"

namespace cudnn_shim::cublas {
namespace {

template <class T>
T value_in(const void* buffer, size_t size) {
  require(buffer != nullptr && size == sizeof(T));
  T value;
  std::memcpy(&value, buffer, sizeof(T));
  return value;
}

// With a size of zero the caller only asks how much room is needed.
template <class T>
Status give(T value, void* buffer, size_t size, size_t* written) {
  require(size == 0 ? written != nullptr : buffer != nullptr && size == sizeof(T));
  if (size != 0) std::memcpy(buffer, &value, sizeof(T));
  store(written, sizeof(T));
  return Status::kSuccess;
}

template <class T, class Getter, class Object>
T attribute_of(Getter getter, Object* object, int attribute) {
  T value{};
  require(getter(object, attribute, &value, sizeof(value), nullptr) == Status::kSuccess);
  return value;
}

int to_data_type(int type, int scale_type) {
  const bool is_complex =
      scale_type >= data_type::kComplex && scale_type <= data_type::kComplexHalf;
  switch (type) {
    case compute_type::kHalf: return is_complex ? data_type::kComplexHalf : data_type::kHalf;
    case compute_type::kDouble: return is_complex ? data_type::kDoubleComplex : data_type::kDouble;
    case compute_type::kInt32: return data_type::kInt32;
    default: return is_complex ? data_type::kComplex : data_type::kFloat;
  }
}

// In generation 10 a bias had the type of alpha and beta. Today it has the result's, unless told.
Status keep_bias_type(void* operation) {
  using namespace operation_attribute;
  if (attribute_of<void*>(native::LtMatmulDescGetAttribute, operation, kBiasPointer) == nullptr)
    return Status::kSuccess;
  const int type = attribute_of<int>(native::LtMatmulDescGetAttribute, operation, kScaleType);
  const Status status = native::LtMatmulDescSetAttribute(operation, kBiasType, &type, sizeof(type));
  return status == Status::kSuccess ? status : Status::kNotSupported;
}

// The bits of the implementation mask that took the place of a removed attribute, or 0.
uint64_t flags_of_preference(int attribute) {
  if (attribute == preference_attribute::kMathModeMask) return implementation_flag::kTensorOps;
  return attribute == preference_attribute::kGaussianMask ? uint64_t{implementation_flag::kGaussian}
                                                          : 0;
}

// These only narrowed the search for an algorithm, which now goes by the operation's own
// attributes.
bool is_dropped_hint(int attribute) {
  using namespace preference_attribute;
  return loaded_backend().generation() >= 120 &&
         (attribute == kPointerModeMask || attribute == kEpilogueMask ||
          attribute == kSmCountTarget);
}

// In generation 12, a product could wait on counters in memory for each chunk of its matrices.
bool is_about_counters(int attribute) {
  return kHostGeneration == 120 && attribute >= operation_attribute::kChunkRows &&
         attribute <= operation_attribute::kOutputCounters;
}

// Going on without the counters would hang or race.
Status refuse_counters() {
  log::say_once(log::Level::kError,
                "the program synchronizes a product by counters (ATOMIC_SYNC), which cuBLAS 13 "
                "removed; name a cuBLAS 12 in CUDNN_SHIM_CUBLAS_BACKEND");
  return Status::kNotSupported;
}

}  // namespace

// Generation 10 passes no third argument.
Status upgrade::create_operation(void** matmul_desc, int compute_type, int /*scale_type*/) {
  return native::LtMatmulDescCreate(matmul_desc, to_compute_type(compute_type), compute_type);
}

Status upgrade::set_operation_attribute(void* matmul_desc, int attr, const void* buf,
                                        size_t size_in_bytes) {
  if (is_about_counters(attr)) {
    const bool is_off = attr < operation_attribute::kInputCounters
                            ? value_in<std::int32_t>(buf, size_in_bytes) == 0
                            : value_in<std::uintptr_t>(buf, size_in_bytes) == 0;
    return is_off ? Status::kSuccess : refuse_counters();
  }
  if (kHostGeneration > kLastOldGeneration)
    return native::LtMatmulDescSetAttribute(matmul_desc, attr, buf, size_in_bytes);
  if (attr == operation_attribute::kComputeType) {
    const int type = to_compute_type(value_in<int>(buf, size_in_bytes));
    return native::LtMatmulDescSetAttribute(matmul_desc, attr, &type, sizeof(type));
  }
  const Status status = native::LtMatmulDescSetAttribute(matmul_desc, attr, buf, size_in_bytes);
  return status == Status::kSuccess ? keep_bias_type(matmul_desc) : status;
}

Status upgrade::get_operation_attribute(void* matmul_desc, int attr, void* buf,
                                        size_t size_in_bytes, size_t* size_written) {
  if (is_about_counters(attr)) {
    return attr < operation_attribute::kInputCounters
               ? give(std::int32_t{0}, buf, size_in_bytes, size_written)
               : give(std::uintptr_t{0}, buf, size_in_bytes, size_written);
  }
  if (kHostGeneration > kLastOldGeneration || attr != operation_attribute::kComputeType)
    return native::LtMatmulDescGetAttribute(matmul_desc, attr, buf, size_in_bytes, size_written);
  const auto read = [&](int attribute) {
    return attribute_of<int>(native::LtMatmulDescGetAttribute, matmul_desc, attribute);
  };
  return give(to_data_type(read(attr), read(operation_attribute::kScaleType)), buf, size_in_bytes,
              size_written);
}

Status upgrade::set_preference(void* pref, int attr, const void* buf, size_t size_in_bytes) {
  const uint64_t flags = flags_of_preference(attr);
  if (flags == 0 && !is_dropped_hint(attr))
    return native::LtMatmulPreferenceSetAttribute(pref, attr, buf, size_in_bytes);
  const bool allowed = value_in<std::uint32_t>(buf, size_in_bytes) % 2 == 1;
  auto mask = attribute_of<uint64_t>(native::LtMatmulPreferenceGetAttribute, pref,
                                     preference_attribute::kImplementationMask);
  mask = allowed ? mask | flags : mask & ~flags;
  return native::LtMatmulPreferenceSetAttribute(pref, preference_attribute::kImplementationMask,
                                                &mask, sizeof(mask));
}

Status upgrade::get_preference(void* pref, int attr, void* buf, size_t size_in_bytes,
                               size_t* size_written) {
  if (is_dropped_hint(attr)) return Status::kNotSupported;
  const uint64_t flags = flags_of_preference(attr);
  if (flags == 0)
    return native::LtMatmulPreferenceGetAttribute(pref, attr, buf, size_in_bytes, size_written);
  const auto mask = attribute_of<uint64_t>(native::LtMatmulPreferenceGetAttribute, pref,
                                           preference_attribute::kImplementationMask);
  return give((mask & flags) != 0 ? 1 : 0, buf, size_in_bytes, size_written);
}

// An algorithm that the program has stored names a kernel of its own release. The backend checks it
// against the product before it launches anything, and chooses one itself if it is given none.
Status upgrade::multiply_by_algorithm(Handle light_handle, void* compute_desc, const void* alpha,
                                      const void* a, void* a_desc, const void* b, void* b_desc,
                                      const void* beta, const void* c, void* c_desc, void* d,
                                      void* d_desc, const void* algo, void* workspace,
                                      size_t workspace_size_in_bytes, Stream stream) {
  const auto multiply = [&](const void* algorithm) {
    return native::LtMatmul(light_handle, compute_desc, alpha, a, a_desc, b, b_desc, beta, c,
                            c_desc, d, d_desc, algorithm, workspace, workspace_size_in_bytes,
                            stream);
  };
  const Status status = multiply(algo);
  const bool is_refused = status == Status::kNotSupported || status == Status::kInvalidValue;
  return is_refused && algo != nullptr ? multiply(nullptr) : status;
}

Status upgrade::algorithm_ids(Handle light_handle, int compute_type, int scale_type, int a_type,
                              int b_type, int c_type, int d_type, int requested_algo_count,
                              int* algo_ids_array, int* return_algo_count) {
  return native::LtMatmulAlgoGetIds(light_handle, to_compute_type(compute_type), scale_type, a_type,
                                    b_type, c_type, d_type, requested_algo_count, algo_ids_array,
                                    return_algo_count);
}

Status upgrade::init_algorithm(Handle light_handle, int compute_type, int scale_type, int a_type,
                               int b_type, int c_type, int d_type, int algo_id, void* algo) {
  return native::LtMatmulAlgoInit(light_handle, to_compute_type(compute_type), scale_type, a_type,
                                  b_type, c_type, d_type, algo_id, algo);
}

Status upgrade::algorithm_capability(const void* algo, int attr, void* buf, size_t size_in_bytes,
                                     size_t* size_written) {
  using namespace capability_attribute;
  if (attr != kMathMode && attr != kGaussian)
    return native::LtMatmulAlgoCapGetAttribute(algo, attr, buf, size_in_bytes, size_written);
  const auto flags =
      attribute_of<uint64_t>(native::LtMatmulAlgoCapGetAttribute, algo, kImplementation);
  const uint64_t asked =
      attr == kMathMode ? implementation_flag::kTensorOps : implementation_flag::kGaussian;
  return give((flags & asked) != 0 ? 1 : 0, buf, size_in_bytes, size_written);
}

}  // namespace cudnn_shim::cublas
