// One translated call: its handle, its type of number, and the GPU memory that it borrows.
#pragma once

#include <forward_list>
#include <vector>

#include "generated/cusparse/routes.h"
#include "shim/gpu/driver.h"

namespace cudnn_shim::cusparse {

// It never changes the handle's state, since other threads may be using the handle.
// Everything here throws Failure.
class Call {
 public:
  // `type` is one of the four in data_type that have a letter.
  Call(Handle handle, int type);

  Handle handle() const { return handle_; }
  Stream stream() const { return stream_; }
  int type() const { return type_; }
  bool is_complex() const { return type_ >= data_type::kComplex; }
  size_t value_size() const { return pick<size_t>(4, 8, 8, 16); }
  bool is_captured() const { return is_capturing(stream_); }

  // The one for this call's type.
  template <class T>
  T pick(T s, T d, T c, T z) const {
    return is_complex() ? (type_ == data_type::kComplex ? c : z)
                        : (type_ == data_type::kFloat ? s : d);
  }

  // These last until the call's work on the stream is done.
  void* scratch(size_t bytes);
  void* new_values(size_t count) { return scratch(count * value_size()); }
  int* new_indices(size_t count) { return static_cast<int*>(scratch(count * sizeof(int))); }
  void* zeros(size_t count);
  void* one_on_gpu();
  // 0, 1, 2 and so on.
  int* identity(int count);

  // Scalars, which are where the handle's pointer mode says.
  const void* zero();
  const void* one();
  int* new_count();
  void store_count(int* target, int count) const;

  void fill(int* on_gpu, size_t count, int value) const;
  void copy(void* to, const void* from, size_t bytes) const;
  int* upload(const std::vector<int>& indices);
  // These wait for the stream.
  std::vector<int> read(const int* on_gpu, size_t count) const;
  int read(const int* on_gpu) const { return read(on_gpu, 1)[0]; }

 private:
  bool is_double() const { return pick(false, true, false, true); }

  Handle handle_;
  int type_;
  Stream stream_ = nullptr;
  bool has_scalars_on_gpu_ = false;
  int count_on_host_ = 0;
  std::forward_list<StreamScratch> scratch_;
};

// Some of the new kernels load 16 bytes at a time, where the old ones took any part of an array.
bool is_aligned(const void* array);

// A program's array, or a copy of it that is aligned.
class Aligned {
 public:
  Aligned(Call& call, const void* values, size_t count);
  Aligned(Call& call, const int* indices, size_t count);

  void* values() const { return usable_; }
  int* indices() const { return static_cast<int*>(usable_); }
  void write_back() const;

 private:
  Aligned(const void* array, size_t bytes, Call& call);

  const Call& call_;
  void* given_;
  void* usable_;
  size_t bytes_;
};

// What a program is asked for where the shim borrows its own. Some take no bytes for an error.
inline constexpr size_t kUnusedBufferBytes = 128;

// Says once that the shim cannot do `what`.
[[noreturn]] void refuse(const char* what, Status status = Status::kNotSupported);

bool has_letter(int type);
// For the functions that take a type for each argument.
int common_type(std::initializer_list<int> types);

// Defines the adapters NAME_s, NAME_d, NAME_c and NAME_z. The statement may use `call`.
#define IN_EACH_TYPE(name, parameters, ...)            \
  IN_TYPE(name##_s, kFloat, parameters, __VA_ARGS__)   \
  IN_TYPE(name##_d, kDouble, parameters, __VA_ARGS__)  \
  IN_TYPE(name##_c, kComplex, parameters, __VA_ARGS__) \
  IN_TYPE(name##_z, kDoubleComplex, parameters, __VA_ARGS__)

#define IN_TYPE(name, type, parameters, ...) \
  Status name parameters {                   \
    Call call(handle, data_type::type);      \
    __VA_ARGS__;                             \
    return Status::kSuccess;                 \
  }

// The backend's function whose name is the letter of the call's type and then `name`.
#define FOR_TYPE(call, name) \
  (call).pick(native::S##name, native::D##name, native::C##name, native::Z##name)

}  // namespace cudnn_shim::cusparse
