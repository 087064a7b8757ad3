// The device memory that the shims borrow for their own work.
#pragma once

#include <atomic>

#include "symbols/driver.h"

namespace cudnn_shim {

// It is lent in stream order, so streams never share a buffer, and the driver hands what is idle to
// a host that needs it.
class ScratchPool {
 public:
  // That of the current device; null if the driver has no pools.
  static ScratchPool* of(int device);

  size_t bound() const { return bound_; }

  // Memory that is given back goes to the driver when the host next waits, and taking it again is
  // slow. From this call to the end of the current context, the pool keeps all that it has taken.
  void keep_memory() const;

  // While one of these lives, the pool keeps a little.
  class Share {
   public:
    // Of the current device's pool.
    Share();
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Null where there are no pools.
    const ScratchPool* pool() const { return pool_; }

   private:
    const ScratchPool* pool_;
  };

  // It lasts for the work that is put on the stream meanwhile.
  class Loan {
   public:
    Loan(const ScratchPool& pool, Stream stream, size_t bytes);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    // Null when memory is short.
    void* get() const { return memory_; }

   private:
    Stream stream_;
    void* memory_ = nullptr;
  };

  ScratchPool(ScratchPool&&) = delete;
  ~ScratchPool();

 private:
  explicit ScratchPool(int device);

  void keep_up_to(uint64_t bytes) const;

  size_t bound_;
  void* pool_ = nullptr;
  mutable std::atomic<bool> keeps_all_{false};
  mutable std::atomic<int> shares_{0};
};

}  // namespace cudnn_shim
