#include "util/json.hpp"

#include <fmt/format.h>

namespace zludapack::inline util {
namespace {

/// A first pass that only counts. The library's own callback parser takes quadratic time on long arrays.
class Bounds final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return value(); }
  bool boolean(bool /*unused*/) override { return value(); }
  bool number_integer(number_integer_t /*unused*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*unused*/) override { return value(); }
  bool number_float(number_float_t /*unused*/, const string_t& /*unused*/) override { return value(); }
  bool string(string_t& /*unused*/) override { return value(); }
  bool binary(binary_t& /*unused*/) override { return value(); }
  bool key(string_t& /*unused*/) override { return ++keys_.back() <= kMaxKeys; }
  bool start_object(size_t /*unused*/) override { return enter(); }
  bool start_array(size_t /*unused*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool parse_error(size_t position, const std::string& /*unused*/, const Json::exception& /*unused*/) override {
    throw bad_archive(fmt::format("it is not valid JSON (byte {})", position));
  }

 private:
  static constexpr size_t kMaxValues = 2'100'000;
  static constexpr size_t kMaxDepth = 16;
  static constexpr size_t kMaxKeys = 256;

  bool value() { return ++values_ <= kMaxValues; }
  bool enter() {
    keys_.push_back(0);
    return value() && keys_.size() <= kMaxDepth;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  size_t values_ = 0;
  std::vector<size_t> keys_;
};

}  // namespace

Json parse_json(std::string_view text) {
  Bounds bounds;
  if (!Json::sax_parse(text, &bounds)) throw past_limit("its JSON is too deep or has too many values");
  return Json::parse(text);
}

std::string dump_json(const Json& value, int indent) {
  // ASCII only, so that it reads the same in every code page and holds nothing for a terminal to obey.
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void require_format(const Json& document, int newest, const std::string& name, Fault fault) {
  const Json& format = document.at("format");
  if (!format.is_number_unsigned() || format == 0) throw bad_archive("its format is not a version number");
  if (format > newest) {
    throw Error(fault, "newer-format",
                fmt::format("{} has format {}, and this zludapack reads up to {}", name, format.dump(), newest),
                "use a newer zludapack");
  }
}

}  // namespace zludapack::inline util

using zludapack::Digest;
using zludapack::FileRecord;
using zludapack::Json;
using zludapack::RelPath;

RelPath nlohmann::adl_serializer<RelPath>::from_json(const Json& json) { return RelPath(json.get<std::string>()); }

void nlohmann::adl_serializer<RelPath>::to_json(Json& json, const RelPath& path) { json = path.str(); }

Digest nlohmann::adl_serializer<Digest>::from_json(const Json& json) {
  if (const auto digest = Digest::parse(json.get<std::string>())) return *digest;
  throw zludapack::bad_archive("a SHA-256 in it is not 64 hex digits");
}

void nlohmann::adl_serializer<Digest>::to_json(Json& json, const Digest& digest) { json = digest.hex(); }

FileRecord nlohmann::adl_serializer<FileRecord>::from_json(const Json& json) {
  return {json.at("path").get<RelPath>(), json.at("size").get<uint64_t>(), json.at("sha256").get<Digest>()};
}

void nlohmann::adl_serializer<FileRecord>::to_json(Json& json, const FileRecord& file) {
  json = {{"path", file.path}, {"size", file.size}, {"sha256", file.sha256}};
}
