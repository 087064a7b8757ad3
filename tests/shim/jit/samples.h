// Modules with everything that can be shared between kernels. A kernel's first argument is where it
// writes its result, and its second is an input.
#pragma once

#include "tests/harness/gpu_code.h"

namespace cudnn_shim::test::samples {

// The body finds the input in %input, and leaves the result in %result.
inline std::string kernel(const std::string& name, const std::string& body) {
  return ".visible .entry " + name + R"((.param .u64 out, .param .u64 in)
{
.reg .b64 %out, %input, %address;
.reg .b32 %result, %other, %y, %z, %w;
ld.param.u64 %out, [out];
ld.param.u64 %input, [in];
)" + body +
         "\nst.u32 [%out], %result;\nret;\n}\n";
}

inline std::string function(const std::string& head, const std::string& body) {
  return head + "()\n{\n.reg .b32 %result;\n" + body +
         "\nst.param.b32 [value], %result;\nret;\n}\n";
}

inline std::string direct_call(const std::string& name) {
  return "{\n.param .b32 got;\ncall.uni (got), " + name + ", ();\nld.param.b32 %result, [got];\n}";
}

inline const std::string kCallAtAddress = R"({
.param .b32 got;
shape: .callprototype (.param .b32 _) _ ();
call (got), %address, (), shape;
ld.param.b32 %result, [got];
})";

inline const std::string kPlain =
    kPtxHeader + kernel("plain", "mov.u32 %result, 5;") + kernel("other", "mov.u32 %result, 6;");

inline const std::string kVariables =
    kPtxHeader + R"(
.global .align 4 .u32 counter = 40;
.global .align 1 .b8 unused[6] = {1, 2, 3};
.const .align 4 .u32 factors[2] = {7, 9};
.const .align 4 .u32 unused_constant = 11;
.const .align 4 .u32 __cudart_table[2] = {100, 200};
)" + function(".func (.param .b32 value) count", "atom.global.add.u32 %result, [counter], 1;") +
    kernel("plain", "ld.const.u32 %result, [__cudart_table+4];") +
    kernel("increment", direct_call("count")) +
    kernel("read_counter", "mov.u64 %address, counter;\nld.global.u32 %result, [%address];") +
    kernel("add_at", "atom.add.u32 %result, [%input], 100;") +
    kernel("first_factor", "ld.const.u32 %result, [factors];") +
    kernel("second_factor", "ld.const.u32 %result, [factors+4];");

// An object is a pointer to its class's table, as with a virtual function.
inline const std::string kFunctionPointers =
    kPtxHeader + function(".func (.param .b32 value) one", "mov.u32 %result, 1;") +
    function(".func (.param .b32 value) two", "mov.u32 %result, 2;") +
    ".global .align 8 .u64 chosen = two;\n.global .align 8 .u64 _ZTV5Shape[3] = {0, 0, one};\n" +
    kernel("plain", "mov.u32 %result, 5;") +
    kernel("call_given", "mov.u64 %address, %input;\n" + kCallAtAddress) +
    kernel("call_chosen", "ld.global.u64 %address, [chosen];\n" + kCallAtAddress) +
    kernel(
        "construct",
        "cvta.global.u64 %address, _ZTV5Shape;\nst.u64 [%input], %address;\nmov.u32 %result, 0;") +
    kernel("call_virtual",
           "ld.u64 %address, [%input];\nld.u64 %address, [%address+16];\n" + kCallAtAddress);

inline const std::string kReferences =
    kPtxHeader + ".global .texref picture;\n.global .surfref canvas;\n" +
    kernel("plain", "mov.u32 %result, 5;") +
    kernel("fetch",
           "mov.u32 %other, 2;\ntex.1d.v4.u32.s32 {%result, %y, %z, %w}, [picture, {%other}];") +
    kernel("paint",
           "mov.u32 %other, 4;\nmov.u32 %result, 77;\nsust.b.1d.b32.trap [canvas, {%other}], "
           "{%result};") +
    kernel("look", "mov.u32 %other, 4;\nsuld.b.1d.b32.trap {%result}, [canvas, {%other}];");

// Both objects have a private function of one name.
inline const std::vector<std::string> kRelocatable = {
    kPtxHeader + ".visible .global .align 4 .u32 total = 30;\n" +
        function(".func (.param .b32 value) own", "atom.global.add.u32 %result, [total], 1;") +
        function(".visible .func (.param .b32 value) add", direct_call("own")) +
        function(".visible .func (.param .b32 value) eight", "mov.u32 %result, 8;") +
        ".visible .global .align 8 .u64 steps[1] = {eight};\n",
    kPtxHeader +
        ".extern .func (.param .b32 value) add();\n.extern .global .align 4 .u32 total;\n" +
        ".extern .global .align 8 .b8 steps[];\n" +
        function(".func (.param .b32 value) own", "mov.u32 %result, 3;") +
        kernel("call_other", direct_call("add")) + kernel("call_own", direct_call("own")) +
        kernel("read_total", "ld.global.u32 %result, [total];") +
        kernel("call_step", "ld.global.u64 %address, [steps];\n" + kCallAtAddress)};

}  // namespace cudnn_shim::test::samples
