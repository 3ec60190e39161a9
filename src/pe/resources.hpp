// Giving a Windows program an icon, a title and data of its own, without Windows' help.
#pragma once

#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack::pe {

enum class ResourceType : uint32_t { Icon = 3, Data = 10, IconGroup = 14, VersionInfo = 16, Manifest = 24 };

struct Resource {
  ResourceType type;
  uint32_t number = 1;
  std::string bytes;
};

/// The pictures of an `.ico` file and their group. Throws unless it is one.
std::vector<Resource> icon_resources(std::string_view ico);
/// What Explorer and Windows' prompts show of a program.
Resource version_resource(const std::string& title, const std::string& version);

/// The x64 program with these in place of all its resources, and without the signature that they would break.
/// They lie in a section, so a later Authenticode signature covers them and leaves them where they are.
std::string with_resources(std::string program, const std::vector<Resource>& resources);

}  // namespace zludapack::pe
