// Environment variables as a value, so that what reads them can be tested and replayed.
#pragma once

#include <map>
#include <string>

namespace cudnn_shim {

class Environment {
 public:
  using Variables = std::map<std::string, std::string>;

  Environment() = default;
  explicit Environment(Variables variables) : variables_(std::move(variables)) {}

  // This process's variables. None in a set-uid program: they could choose the code that it runs.
  static Environment current();

  // Empty when unset.
  std::string get(const std::string& name) const;
  // `name` in the folder that an XDG variable gives, or else in `usual` below HOME; empty with
  // neither.
  std::string user_folder(const std::string& variable, const char* usual, const char* name) const;
  void set(const std::string& name, std::string value) { variables_[name] = std::move(value); }
  void unset(const std::string& name) { variables_.erase(name); }
  const Variables& variables() const { return variables_; }

 private:
  Variables variables_;
};

}  // namespace cudnn_shim
