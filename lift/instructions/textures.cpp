// Textures and surfaces.
#include <algorithm>

#include "lift/instructions/rows.h"
#include "support/text.h"

namespace cudnn_shim::lift {
namespace {

constexpr const char* kUnknownImage = "an unknown form of texture or surface";

struct Geometry {
  std::string_view of_texture;
  std::string_view of_surface;
  std::string_view ptx;
  int coordinates;  // with the layer, which PTX names first
};
constexpr Geometry kGeometries[] = {{"1D", "1D", "1d", 1},
                                    {"2D", "2D", "2d", 2},
                                    {"3D", "3D", "3d", 3},
                                    {"ARRAY_1D", "", "a1d", 2},
                                    {"ARRAY_2D", "", "a2d", 3}};

// Takes the operands that say where the handle is. Returns how PTX names the texture or surface,
// which is the next of `arguments` unless it is a reference.
std::string image_named(Translation& t, std::vector<Value>& arguments) {
  Value handle = kNoValue;
  if (t.next_is(Operand::Kind::kRegister)) {
    handle = t.read(t.next_register());
    require(t.operands_left() == 0 || !t.next_is(Operand::Kind::kInteger) || t.next_number() == 0,
            kUnknownImage);
  } else {
    require(t.next_number() == 0, kUnknownImage);
    const std::int64_t at = 4 * t.next_number();
    require(at >= t.kernel.first_parameter && at <= UINT16_MAX, kUnknownImage);
    if (const auto found = t.kernel.handles.find(at); found != t.kernel.handles.end()) {
      const std::uint32_t type = found->second.type;
      require(type == relocation::kTexture || type == relocation::kSurface, kUnknownImage);
      std::string name(t.kernel.module.cubin().symbols()[found->second.symbol].name);
      require(name.find('$') == std::string::npos, kUnknownImage);
      t.program.declarations[name] = concat(
          ".visible .global ", type == relocation::kTexture ? ".texref " : ".surfref ", name);
      return name;
    }
    handle = t.parameter_word(at);
  }
  arguments.push_back(t.widen(handle));
  return concat("$", arguments.size() - 1);
}

// PTX wants four where there are three.
std::string coordinates_named(std::vector<Value>& arguments, std::vector<Value> coordinates) {
  if (coordinates.size() == 3) coordinates.push_back(coordinates.back());
  arguments.insert(arguments.end(), coordinates.begin(), coordinates.end());
  return vector_of('$', arguments.size() - coordinates.size(), coordinates.size());
}

// The coordinates, any handle, and any level lie in two runs of registers. With SCR the runs are of
// equal length, and otherwise the first holds just the coordinates.
std::vector<Value> texture_inputs(Translation& t, const std::vector<Location>& runs,
                                  int coordinates, int count) {
  const int in_first = t.take("SCR") ? (count + 1) / 2 : coordinates;
  require(count <= 4 + (in_first == coordinates ? 1 : 0) &&
              std::ssize(runs) == (count > in_first ? 2 : 1),
          kUnknownImage);
  std::vector<Value> inputs;
  append_registers(t, inputs, runs.front(), in_first);
  append_registers(t, inputs, runs.back(), count - in_first);
  return inputs;
}

// The first two components that are wanted go to the second operand, and the others to the first.
std::vector<Translation::Target> texture_targets(Translation& t, Location later, Location earlier) {
  const std::int64_t wanted = t.operands_left() > 0 ? t.next_number() : 0xF;
  std::vector<Translation::Target> targets(4, {kZero});
  for (int component = 0, count = 0; component < 4; ++component) {
    if ((wanted >> component & 1) == 0) continue;
    targets[component] = {after(count < 2 ? earlier : later, count % 2)};
    ++count;
  }
  return targets;
}

// TEX takes floats as coordinates, and TLD integers.
void fetch_texel(Translation& t) {
  t.take("NODEP");
  const bool has_level = t.take_one({"LL", "LZ"}) == "LL";
  const bool has_handle = t.take("B");
  const Location later = t.next_register();
  const Location earlier = t.next_register();
  std::vector<Location> runs;
  while (t.next_is(Operand::Kind::kRegister) &&
         t.instruction.operands[2 + runs.size()].location < kFirstUniform)
    runs.push_back(t.next_register());
  std::vector<Value> arguments;
  std::string image = has_handle ? "$0" : image_named(t, arguments);
  const auto* geometry = std::ranges::find(kGeometries, t.next_name(), &Geometry::of_texture);
  require(geometry != std::end(kGeometries), kUnknownImage);
  const int count = geometry->coordinates;
  std::vector<Value> inputs =
      texture_inputs(t, runs, count, count + (has_handle ? 1 : 0) + (has_level ? 1 : 0));
  if (has_handle) arguments.push_back(t.widen(inputs[count]));
  const bool takes_floats = t.instruction.opcode == "TEX";
  const Value level = has_level ? inputs.back() : t.word(0);
  inputs.resize(count);
  std::string text =
      concat(geometry->ptx, takes_floats ? ".v4.f32.f32" : ".v4.f32.s32", " {^0, ^1, ^2, ^3}, [",
             image, ", ", coordinates_named(arguments, inputs), "]");
  // The compiler gives a plain fetch this level.
  constexpr std::uint32_t kMinusThirtyTwo = 0xC2000000;
  if (t.bits_in(level) == (takes_floats ? kMinusThirtyTwo : 0)) {
    text = "tex." + text;
  } else {
    text = concat("tex.level.", text, ", $", arguments.size());
    arguments.push_back(level);
  }
  t.run(Op::kQuery, t.keep(text), std::move(arguments), texture_targets(t, later, earlier));
}

void access_surface(Translation& t) {
  const bool is_load = t.instruction.opcode == "SULD";
  for (const std::string_view required : {"D", "BA", "STRONG"}) t.take_one({required});
  t.take_one({"CTA", "SM"});
  const auto* geometry =
      std::ranges::find(kGeometries, t.take_one({"1D", "2D", "3D"}), &Geometry::of_surface);
  const std::string format = t.spell("{U8=.b8|U16=.b16|64=.v2.b32|128=.v4.b32:.b32}");
  const int words = format.starts_with(".v") ? format[2] - '0' : 1;
  const std::string name = concat(is_load ? "suld.b." : "sust.b.", geometry->ptx, format,
                                  t.spell("{TRAP|IGN=.zero:.clamp} "));
  const Location target = is_load ? t.next_register() : kZero;
  const Operand& place = t.next();
  require(place.kind == Operand::Kind::kAddress && place.number == 0 &&
              place.terms[1].location == kZero,
          kUnknownImage);
  std::vector<Value> coordinates;
  append_registers(t, coordinates, place.terms[0].location, geometry->coordinates);
  std::vector<Value> arguments;
  if (!is_load) append_registers(t, arguments, t.next_register(), words);
  const std::string image = image_named(t, arguments);
  const std::string address =
      concat("[", image, ", ", coordinates_named(arguments, coordinates), "]");
  const std::string data = vector_of(is_load ? '^' : '$', 0, words);
  t.run(Op::kEffect,
        t.keep(is_load ? concat(name, data, ", ", address) : concat(name, address, ", ", data)),
        std::move(arguments), targets_from(target, is_load ? words : 0));
}

constexpr Row kTextureRows[] = {{"TEX TLD", fetch_texel}, {"SULD SUST", access_surface}};

}  // namespace

std::span<const Row> texture_rows() { return kTextureRows; }

}  // namespace cudnn_shim::lift
