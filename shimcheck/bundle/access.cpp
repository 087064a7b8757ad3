#include "shimcheck/bundle/access.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
// The headers of glibc 2.17 clash unless this one comes after those.
#include <linux/xattr.h>

#include "support/text.h"

namespace cudnn_shim::shimcheck {
namespace {

constexpr unsigned kModeBits = 07777;

// These sign a file's bytes, so they would be false of another file.
bool is_signature(const std::string& name) {
  return name == XATTR_NAME_IMA || name == XATTR_NAME_EVM;
}

bool is_access_list(const std::string& name) { return name.starts_with(XATTR_SYSTEM_PREFIX); }

// A file may be born with a security label that nobody is allowed to set.
bool set_attribute(int file, const std::string& name, const std::string& value) {
  std::string present(value.size() + 1, '\0');
  const ssize_t size = fgetxattr(file, name.c_str(), present.data(), present.size());
  return (size >= 0 && present.substr(0, size) == value) ||
         fsetxattr(file, name.c_str(), value.data(), value.size(), 0) == 0;
}

struct stat status_of(int file) {
  struct stat status {};
  fstat(file, &status);
  return status;
}

}  // namespace

Access Access::of(const Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {0755, geteuid(), getegid()};
  Access access{status.st_mode & kModeBits, status.st_uid, status.st_gid};
  std::string buffer(XATTR_SIZE_MAX, '\0');
  const ssize_t listed = listxattr(path.c_str(), buffer.data(), buffer.size());
  for (const std::string& name :
       split(buffer.substr(0, std::max<ssize_t>(listed, 0)), std::string(1, '\0'))) {
    const ssize_t size = getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size());
    // A folder of ours stands for no other, and only lets the same users in.
    if (size >= 0 && (S_ISDIR(status.st_mode) ? is_access_list(name) : !is_signature(name)))
      access.attributes[name] = buffer.substr(0, size);
  }
  return access;
}

Access Access::required_of(const Path& path) {
  Access access = of(path);
  access.is_required = true;
  return access;
}

bool Access::is_privileged() const {
  constexpr unsigned kSetGroup = S_ISGID | S_IXGRP;
  return (mode & S_ISUID) != 0 || (mode & kSetGroup) == kSetGroup ||
         attributes.contains(XATTR_NAME_CAPS);
}

std::string Access::give_to(int new_file) const {
  // Its folder may have handed one down.
  fremovexattr(new_file, XATTR_NAME_POSIX_ACL_ACCESS);
  return add_to(new_file);
}

// In this order, since a new owner clears capabilities and set-id bits, the mode may forbid setting
// attributes, and on NFS a new mode rewrites the access list.
std::string Access::add_to(int file) const {
  std::vector<std::string> lacking;
  const auto set_attributes = [&](bool lists) {
    for (const auto& [name, value] : attributes) {
      if (is_access_list(name) == lists && !set_attribute(file, name, value))
        lacking.push_back("attribute " + name);
    }
  };
  if (status_of(file).st_uid != owner && fchown(file, owner, -1) != 0)
    lacking.emplace_back("owner");
  if (status_of(file).st_gid != group && fchown(file, -1, group) != 0)
    lacking.emplace_back("group");
  // A program must never come to lend out our own rights.
  const unsigned wanted = lacking.empty() || S_ISDIR(status_of(file).st_mode)
                              ? mode
                              : mode & ~static_cast<unsigned>(S_ISUID | S_ISGID);
  const auto has_mode = [&] { return (status_of(file).st_mode & kModeBits) == wanted; };
  set_attributes(false);
  if (!has_mode()) fchmod(file, wanted);
  set_attributes(true);
  if (!has_mode() && (fchmod(file, wanted) != 0 || !has_mode())) lacking.emplace_back("mode");
  return join(lacking, " and ");
}

}  // namespace cudnn_shim::shimcheck
