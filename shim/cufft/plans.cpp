#include "shim/cufft/plans.h"

#include <map>

#include "generated/cufft/routes.h"
#include "support/fork_safe_lock.h"

namespace cudnn_shim::cufft {
namespace {

using AllNotes = std::map<Plan, PlanNotes>;

AllNotes& all_notes() {
  static constinit ProcessWide<AllNotes> notes("cufft plans");
  return notes.get(&loaded_backend());
}

// The caller lets go of them outside the lock, since that may call the driver.
AllNotes::node_type take_notes(Plan plan) {
  AllNotes& all = all_notes();
  const ForkSafeLock lock;
  return all.extract(plan);
}

// What a plan's type says of its real side.
struct Kind {
  bool is_real = false;
  std::optional<int> result_type;  // if the result is real
};

Kind kind_of(int type) {
  if (type == transform::kC2r) return {true, data_type::kFloat};
  if (type == transform::kZ2d) return {true, data_type::kDouble};
  return {type == transform::kR2c || type == transform::kD2z, {}};
}

Kind kind_of(int input_type, int output_type) {
  const auto is_real = [](int type) {
    return is_at_most(type, data_type::kHalf) || type == data_type::kBfloat16;
  };
  if (is_real(output_type)) return {true, output_type};
  return {is_real(input_type), {}};
}

template <class Index>
struct Shape {
  int rank;
  const Index* lengths;
  Index batch = 1;
  // Without both of these the data are packed, whatever the strides say.
  const Index* input_room = nullptr;
  const Index* output_room = nullptr;
  Index stride = 1;
  Index distance = 0;
};

template <class Index>
Spectrum spectrum_of(const Shape<Index>& shape, int real_type) {
  require(shape.rank >= 1 && shape.rank <= 3, Status::kInvalidSize);
  const bool is_packed = shape.input_room == nullptr || shape.output_room == nullptr;
  Spectrum spectrum{.batch = shape.batch, .real_type = real_type};
  int64_t stride = is_packed ? 1 : shape.stride;
  for (int axis = 2, given = shape.rank - 1; given >= 0; --axis, --given) {
    const int64_t length = spectrum.lengths[axis] = shape.lengths[given];
    spectrum.strides[axis] = stride;
    stride *= !is_packed ? shape.input_room[given] : axis == 2 ? length / 2 + 1 : length;
  }
  if (shape.batch > 1) spectrum.distance = is_packed ? stride : shape.distance;
  return spectrum;
}

template <class Index>
Status note_shape(Plan plan, Kind kind, const Shape<Index>& shape) {
  if (Rules::needs_no_translation()) return Status::kSuccess;
  PlanNotes notes = notes_of(plan);
  notes.is_real = kind.is_real;
  notes.spectrum.reset();
  if (kind.result_type) notes.spectrum = spectrum_of(shape, *kind.result_type);
  keep_notes(plan, std::move(notes));
  return Status::kSuccess;
}

// The backend gives a destroyed plan's number to a new one.
template <class... Arguments>
Plan create_by(Status (*create)(Plan*, Arguments...), Plan* plan, Arguments... arguments) {
  backend_for_handle();
  check(create(plan, arguments...));
  take_notes(required(plan));
  return *plan;
}

// A program that gets an error does not destroy the plan.
Status note_new_plan(Plan plan, Kind kind, const Shape<int>& shape) {
  try {
    return note_shape(plan, kind, shape);
  } catch (const std::exception&) {
    native::Destroy(plan);
    throw;
  }
}

}  // namespace

PlanNotes notes_of(Plan plan) {
  const AllNotes& all = all_notes();
  const ForkSafeLock lock;
  const auto found = all.find(plan);
  return found != all.end() ? found->second : PlanNotes();
}

void keep_notes(Plan plan, PlanNotes notes) {
  AllNotes& all = all_notes();
  const ForkSafeLock lock;
  std::swap(all[plan], notes);
}

Status answer::create(Plan* plan) {
  create_by(native::Create, plan);
  return Status::kSuccess;
}

Status answer::plan_1d(Plan* plan, int nx, int type, int batch) {
  return note_new_plan(create_by(native::Plan1d, plan, nx, type, batch), kind_of(type),
                       {1, &nx, batch});
}

Status answer::plan_2d(Plan* plan, int nx, int ny, int type) {
  const int n[] = {nx, ny};
  return note_new_plan(create_by(native::Plan2d, plan, nx, ny, type), kind_of(type), {2, n});
}

Status answer::plan_3d(Plan* plan, int nx, int ny, int nz, int type) {
  const int n[] = {nx, ny, nz};
  return note_new_plan(create_by(native::Plan3d, plan, nx, ny, nz, type), kind_of(type), {3, n});
}

Status answer::plan_many(Plan* plan, int rank, int* n, int* inembed, int istride, int idist,
                         int* onembed, int ostride, int odist, int type, int batch) {
  const Plan made = create_by(native::PlanMany, plan, rank, n, inembed, istride, idist, onembed,
                              ostride, odist, type, batch);
  return note_new_plan(made, kind_of(type), {rank, n, batch, inembed, onembed, istride, idist});
}

Status upgrade::destroy(Plan plan) {
  const auto notes = take_notes(plan);
  return native::Destroy(plan);
}

Status upgrade::make_1d(Plan plan, int nx, int type, int batch, size_t* work_size) {
  check(native::MakePlan1d(plan, nx, type, batch, work_size));
  return note_shape<int>(plan, kind_of(type), {1, &nx, batch});
}

Status upgrade::make_2d(Plan plan, int nx, int ny, int type, size_t* work_size) {
  check(native::MakePlan2d(plan, nx, ny, type, work_size));
  const int n[] = {nx, ny};
  return note_shape<int>(plan, kind_of(type), {2, n});
}

Status upgrade::make_3d(Plan plan, int nx, int ny, int nz, int type, size_t* work_size) {
  check(native::MakePlan3d(plan, nx, ny, nz, type, work_size));
  const int n[] = {nx, ny, nz};
  return note_shape<int>(plan, kind_of(type), {3, n});
}

Status upgrade::make_many(Plan plan, int rank, int* n, int* inembed, int istride, int idist,
                          int* onembed, int ostride, int odist, int type, int batch,
                          size_t* work_size) {
  check(native::MakePlanMany(plan, rank, n, inembed, istride, idist, onembed, ostride, odist, type,
                             batch, work_size));
  return note_shape<int>(plan, kind_of(type), {rank, n, batch, inembed, onembed, istride, idist});
}

Status upgrade::make_many_64(Plan plan, int rank, int64_t* n, int64_t* inembed, int64_t istride,
                             int64_t idist, int64_t* onembed, int64_t ostride, int64_t odist,
                             int type, int64_t batch, size_t* work_size) {
  check(native::MakePlanMany64(plan, rank, n, inembed, istride, idist, onembed, ostride, odist,
                               type, batch, work_size));
  return note_shape<int64_t>(plan, kind_of(type),
                             {rank, n, batch, inembed, onembed, istride, idist});
}

Status upgrade::make_typed(Plan plan, int rank, int64_t* n, int64_t* inembed, int64_t istride,
                           int64_t idist, int input_type, int64_t* onembed, int64_t ostride,
                           int64_t odist, int output_type, int64_t batch, size_t* work_size,
                           int execution_type) {
  check(native::XtMakePlanMany(plan, rank, n, inembed, istride, idist, input_type, onembed, ostride,
                               odist, output_type, batch, work_size, execution_type));
  return note_shape<int64_t>(plan, kind_of(input_type, output_type),
                             {rank, n, batch, inembed, onembed, istride, idist});
}

Status upgrade::set_stream(Plan plan, Stream stream) {
  check(native::SetStream(plan, stream));
  PlanNotes notes = notes_of(plan);
  notes.stream = stream;
  keep_notes(plan, std::move(notes));
  return Status::kSuccess;
}

// The flag for asymmetric input has changed nothing since 6.5.
Status upgrade::set_compatibility(Plan plan, int mode) {
  require(is_at_most(mode, compatibility::kAll));
  PlanNotes notes = notes_of(plan);
  check(native::SetStream(plan, notes.stream));  // which fails for what is no plan
  notes.is_padded = (mode & compatibility::kPadding) != 0;
  keep_notes(plan, std::move(notes));
  return Status::kSuccess;
}

}  // namespace cudnn_shim::cufft
