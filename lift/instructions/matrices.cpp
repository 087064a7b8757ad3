// The tensor cores' instructions. In PTX each waits for the whole warp by itself.
#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

struct Fragment {
  Location first;
  std::string layout;  // ".row", ".col" or none
};

Fragment next_fragment(Translation& t) {
  const Operand& operand = t.next();
  require(operand.kind == Operand::Kind::kRegister && !operand.is_negated && !operand.is_absolute &&
              (operand.text.empty() || operand.text == "ROW" || operand.text == "COL"),
          "an unknown form of matrix");
  return {operand.location, operand.text.empty() ? "" : "." + to_lower(operand.text)};
}

// Takes D, A, B and C, of which A, B and C fill so many registers.
void multiply_matrices(Translation& t, std::string_view shape, const std::string& formats,
                       std::array<int, 3> words) {
  const Location target = t.next_register();
  std::string text =
      concat("mma.sync.aligned.", shape, ".row.col", formats, " ", vector_of('^', 0, words[2]));
  std::vector<Value> arguments;
  for (int i = 0; i < 3; ++i) {
    const Fragment fragment = next_fragment(t);
    require(fragment.layout.empty() || fragment.layout == (i == 0 ? ".row" : ".col"),
            "an unknown form of matrix");
    text += ", " + vector_of('$', arguments.size(), words[i]);
    append_registers(t, arguments, fragment.first, words[i]);
  }
  t.run(Op::kEffect, t.keep(text), std::move(arguments), targets_from(target, words[2]));
}

// Volta computes a product in steps, each for two of its registers. A step becomes a whole product,
// of which the other results are dropped.
void multiply_in_steps(Translation& t) {
  const bool gives_floats = t.take_one({"F32", "F16"}) == "F32";
  const bool takes_floats = t.take_one({"F32", "F16"}) == "F32";
  const int step = t.take_one({"STEP0", "STEP1", "STEP2", "STEP3"}).back() - '0';
  require(gives_floats || (!takes_floats && step < 2), "an unknown form of matrix");
  const Location target = t.next_register();
  const Fragment factors[] = {next_fragment(t), next_fragment(t)};
  require(!factors[0].layout.empty() && !factors[1].layout.empty(), "an unknown form of matrix");
  const Location addend = t.next_register();
  std::vector<Value> arguments;
  for (const Fragment& factor : factors) append_registers(t, arguments, factor.first, 2);
  const int addends = takes_floats ? 8 : 4;
  const int first_addend = gives_floats == takes_floats ? 2 * step : step / 2 * 2;
  arguments.resize(4 + addends, t.word(0));
  std::vector<Translation::Target> targets(gives_floats ? 8 : 4, {kZero});
  for (int i = 0; i < 2; ++i) {
    arguments[4 + first_addend + i] = t.read(after(addend, i));
    targets[2 * step + i] = {after(target, i)};
  }
  t.run(Op::kEffect,
        t.keep(concat("mma.sync.aligned.m8n8k4", factors[0].layout, factors[1].layout,
                      gives_floats ? ".f32" : ".f16", ".f16.f16", takes_floats ? ".f32 " : ".f16 ",
                      vector_of('^', 0, targets.size()), ", {$0, $1}, {$2, $3}, ",
                      vector_of('$', 4, addends))),
        std::move(arguments), targets);
}

void multiply_half_matrices(Translation& t) {
  const std::string_view shape = t.take_one({"884", "1684", "1688", "16816"});
  if (shape == "884") return multiply_in_steps(t);
  const std::string total = t.spell("{F32|F16:!}");
  const std::string factor = t.spell("{BF16|TF32:.f16}");
  const int depth = std::stoi(std::string(shape.substr(3)));
  const int words = depth / (factor == ".tf32" ? 4 : 8);
  require(words == 1 || words == 2, "an unknown form of matrix");
  multiply_matrices(t, concat("m16n8k", depth), total + factor + factor + total,
                    {2 * words, words, total == ".f32" ? 4 : 2});
}

void multiply_integer_matrices(Translation& t) {
  const std::string_view shape = t.take_one({"8816", "8832", "16816", "16832", "16864"});
  const int rows = shape.starts_with("16") ? 16 : 8;
  const int depth = std::stoi(std::string(shape.substr(shape.size() - 2)));
  const std::string_view formats[] = {t.take_one({"S8", "U8", "S4", "U4"}),
                                      t.take_one({"S8", "U8", "S4", "U4"})};
  const int words = depth / (formats[0].ends_with('8') ? 16 : 32);
  require(words == 1 || words == 2, "an unknown form of matrix");
  multiply_matrices(
      t, concat("m", rows, "n8k", depth),
      to_lower(concat(t.spell("{SAT=.satfinite}.s32."), formats[0], ".", formats[1], ".s32")),
      {words * rows / 8, words, rows / 4});
}

void multiply_double_matrices(Translation& t) {
  t.take_one({"884", "8x8x4"});
  const Location target = t.next_register();
  std::vector<Value> arguments{t.real64(), t.real64()};
  const Location addend = t.next_register();
  for (const int word : {0, 2}) arguments.push_back(t.read64(after(addend, word)));
  t.run(Op::kEffect,
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {^0, ^1}, {$0}, {$1}, {$2, $3}",
        std::move(arguments), {{target, Type::k64}, {after(target, 2), Type::k64}});
}

// ".x4.trans.shared.b16"
std::pair<std::string, int> matrices_in_memory(Translation& t) {
  t.take_one({"16"});
  const int count = t.take_any({"2", "4"}, "1")[0] - '0';
  return {concat(".sync.aligned.m8n8.x", count, t.spell("{M88=|MT88=.trans:!}.shared.b16 ")),
          count};
}

void load_matrices(Translation& t) {
  const auto [how, count] = matrices_in_memory(t);
  const Location target = t.next_register();
  t.run(Op::kEffect, t.keep(concat("ldmatrix", how, vector_of('^', 0, count), ", [$0+#1]")),
        address_in(t, Space::kShared), targets_from(target, count));
}

void store_matrices(Translation& t) {
  const auto [how, count] = matrices_in_memory(t);
  std::vector<Value> arguments = address_in(t, Space::kShared);
  append_registers(t, arguments, t.next_register(), count);
  t.run(Op::kEffect, t.keep(concat("stmatrix", how, "[$0+#1], ", vector_of('$', 2, count))),
        std::move(arguments));
}

void transpose_matrix(Translation& t) {
  t.take_one({"16"});
  t.take_one({"MT88"});
  const Location target = t.next_register();
  t.run(Op::kEffect, "movmatrix.sync.aligned.m8n8.trans.b16 ^0, $0", {t.integer()}, {{target}});
}

constexpr Row kMatrixRows[] = {
    {"HMMA", multiply_half_matrices},   {"IMMA", multiply_integer_matrices},
    {"DMMA", multiply_double_matrices}, {"LDSM", load_matrices},
    {"STSM", store_matrices},           {"MOVM", transpose_matrix},
};

}  // namespace

std::span<const Row> matrix_rows() { return kMatrixRows; }

}  // namespace cudnn_shim::lift
