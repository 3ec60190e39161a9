#include "change/component.hpp"

#include <fmt/format.h>

namespace zludapack {
namespace {

class Bookkeeping final : public Component {
 public:
  bool claims(const RelPath& path) const override { return is_private(path); }
};

RelPath allowed_if(bool is_allowed, const RelPath& path) {
  if (!is_allowed) throw bad_archive(fmt::format("it names \"{}\", where zludapack never writes", path.str()));
  return path;
}

}  // namespace

const Component& Components::of(const RelPath& path) const {
  static const Bookkeeping bookkeeping;
  const auto found = std::ranges::find_if(list_, [&](const auto& component) { return component->claims(path); });
  return found == list_.end() ? bookkeeping : **found;
}

RelPath Components::writable_file(const RelPath& path) const { return allowed_if(of(path).claims(path), path); }

RelPath Components::writable_folder(const RelPath& folder) const {
  const auto has_use_for_it = [&](const auto& component) { return component->uses_folder(folder); };
  return allowed_if(is_private(folder) || std::ranges::any_of(list_, has_use_for_it), folder);
}

RelPath Components::movable(const RelPath& path) const {
  const auto may_move = [&](const auto& component) { return component->may_move(path); };
  return allowed_if(is_private(path) ? path.parent().has_value() : std::ranges::any_of(list_, may_move), path);
}

}  // namespace zludapack
