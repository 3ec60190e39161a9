#pragma once

// Slow to compile: include it only in files that read or write JSON.

#include <nlohmann/json.hpp>

#include "error/error.hpp"
#include "util/hash.hpp"
#include "util/text.hpp"

namespace zludapack::inline util {

using Json = nlohmann::ordered_json;

/// Parses with bounds on depth and on the number of values, so that memory stays bounded too.
Json parse_json(std::string_view text);
std::string dump_json(const Json& value, int indent = 2);

/// Throws unless the document's `format` is one that this program reads.
void require_format(const Json& document, int newest, const std::string& name, Fault fault);

/// Runs `read` on a parsed document, and turns whatever is wrong with it into the error that `fail` makes.
template <typename Read, typename Fail>
auto read_json(std::string_view text, const Read& read, const Fail& fail) {
  try {
    return read(parse_json(text));
  } catch (const Json::exception& error) {
    throw fail(std::string(error.what()).substr(0, 300));
  } catch (const Error& error) {
    if (error.code() == "newer-format") throw;
    throw fail(error.what());
  }
}

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <typename Value>
std::optional<Value> optional_at(const Json& object, const char* key) {
  if (object.at(key).is_null()) return std::nullopt;
  return object.at(key).get<Value>();
}

}  // namespace zludapack::inline util

template <>
struct nlohmann::adl_serializer<zludapack::RelPath> {
  static zludapack::RelPath from_json(const zludapack::Json& json);
  static void to_json(zludapack::Json& json, const zludapack::RelPath& path);
};

template <>
struct nlohmann::adl_serializer<zludapack::Digest> {
  static zludapack::Digest from_json(const zludapack::Json& json);
  static void to_json(zludapack::Json& json, const zludapack::Digest& digest);
};

template <>
struct nlohmann::adl_serializer<zludapack::FileRecord> {
  static zludapack::FileRecord from_json(const zludapack::Json& json);
  static void to_json(zludapack::Json& json, const zludapack::FileRecord& file);
};
