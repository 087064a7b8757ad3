// Preprocessor tools for the readers of functions.def.
#pragma once

// ROW_MAP(f, (a, b), (c, d)) is f(a, b), f(c, d). The rescans allow some 80 parameters.
#define ROW_MAP(f, ...) __VA_OPT__(ROW_RESCAN27(ROW_RESCAN27(ROW_MAP_STEP(f, __VA_ARGS__))))
#define ROW_MAP_STEP(f, pair, ...) f pair __VA_OPT__(, ROW_MAP_AGAIN ROW_PARENS(f, __VA_ARGS__))
#define ROW_MAP_AGAIN() ROW_MAP_STEP
#define ROW_PARENS ()
#define ROW_RESCAN27(...) ROW_RESCAN9(ROW_RESCAN9(ROW_RESCAN9(__VA_ARGS__)))
#define ROW_RESCAN9(...) ROW_RESCAN3(ROW_RESCAN3(ROW_RESCAN3(__VA_ARGS__)))
#define ROW_RESCAN3(...) ROW_KEEP(ROW_KEEP(ROW_KEEP(__VA_ARGS__)))

#define ROW_KEEP(...) __VA_ARGS__
#define ROW_DROP(...)
#define ROW_QUOTE(...) ROW_QUOTE_EXPANDED(__VA_ARGS__)
#define ROW_QUOTE_EXPANDED(...) #__VA_ARGS__

#define ROW_PARAMETER(type, name) type name
#define ROW_ARGUMENT(type, name) name
#define ROW_PARAMETERS(...) ROW_MAP(ROW_PARAMETER, __VA_ARGS__)
#define ROW_ARGUMENTS(...) ROW_MAP(ROW_ARGUMENT, __VA_ARGS__)

// A name may have several rows, so a row is known by its name and first generation.
#define ROW_ID(name, first) ::cudnn_shim::FunctionId::k##name##From##first
#define CUBLAS_ID(name) ::cudnn_shim::FunctionId::kCublas##name
