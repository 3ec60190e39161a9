#pragma once

// The channel file, format 1. docs/shipping.md describes the keys.

#include "archive/parts.hpp"
#include "bundle/writer.hpp"

namespace zludapack::bundle {

/// Names an app's latest bundle for one ROCm version, with the hashes that let any part of it be checked alone.
struct Channel {
  std::string app;
  std::string version;
  int rocm = 0;
  std::vector<archive::WrittenFile> parts;  ///< one, unless the bundle is split
  StreamMap map;
};

std::string channel_name(const std::string& app, int rocm);
std::string format_channel(const Channel& channel);
Channel parse_channel(std::string_view text, const std::string& name);

}  // namespace zludapack::bundle
