#include <fmt/format.h>

#include "bundle/writer.hpp"
#include "error/error.hpp"
#include "unit/testing.hpp"

namespace zludapack {
namespace {

/// A runtime of three packages, whose own files count how often they are opened.
class TwoBundles {
 public:
  explicit TwoBundles(size_t python_size) {
    base_.add(RelPath("python.exe"), Content::of_text(std::string(python_size, 'p')));
    for (const std::string package : {"a", "b", "c"}) {
      for (const std::string file : {"one.py", "two/two.py"}) {
        const std::string text = fmt::format("information about the development of {}/{}\n", package, file);
        base_.add(python::bundled_site_packages() / package / file,
                  {text.size(), sha256_of(text), [this, package, text] {
                     opened.push_back(package);
                     return stream_of(bytes_of(text));
                   }});
      }
    }
  }

  bundle::WrittenBundle write(StringSink& out, const std::string& extra,
                              const bundle::EarlierBundle* earlier = nullptr) {
    opened.clear();
    bundle::BundleContents contents{base_, {.is_runtime = true}};
    if (!extra.empty())
      contents.files.add(python::bundled_site_packages() / extra, Content::of_text(std::string(999, 'x')));
    return bundle::write_bundle(out, contents, {.quality = 2, .jobs = 2}, earlier, [](uint64_t, uint64_t) {});
  }

  /// Returns the packages that the second bundle read, once for each file.
  Strings require_same_as_alone(const std::string& first_extra, const std::string& second_extra) {
    StringSink first;
    StringSink alone;
    StringSink second;
    const bundle::StreamMap first_map = write(first, first_extra).map;
    const bundle::EarlierBundle earlier(bytes_of(first.text), first_map);
    const bundle::StreamMap expected = write(alone, second_extra).map;
    const bundle::StreamMap map = write(second, second_extra, &earlier).map;
    REQUIRE((second.text == alone.text));
    CHECK(map.headers == expected.headers);
    CHECK(map.index_offset == expected.index_offset);
    return opened;
  }

  Strings opened;

 private:
  FileSet base_;
};

TEST_CASE("the next bundle reads only the packages that differ, and has the bytes that it would have alone") {
  TwoBundles bundles(16 * kMiB);
  CHECK(bundles.require_same_as_alone("", "").empty());
  CHECK(bundles.require_same_as_alone("", "b/new.py") == Strings{"b", "b"});
  CHECK(bundles.require_same_as_alone("b/old.py", "") == Strings{"b", "b"});
}

TEST_CASE("the next bundle reads a package again whose tar entries now start with a folder") {
  CHECK(TwoBundles(16 * kMiB).require_same_as_alone("_first/x.py", "") == Strings{"a", "a"});
}

TEST_CASE("the next bundle reads a package again that has moved within the first window") {
  CHECK(TwoBundles(100).require_same_as_alone("", "b/new.py") == Strings{"b", "b", "c", "c"});
}

TEST_CASE("the next bundle takes nothing from one that has changed since it was written") {
  TwoBundles bundles(100);
  StringSink first;
  const bundle::StreamMap map = bundles.write(first, "").map;
  first.text[5] ^= 1;
  const bundle::EarlierBundle earlier(bytes_of(first.text), map);
  StringSink second;
  CHECK_THROWS_WITH(bundles.write(second, "", &earlier), "the bundle before this one has changed since it was written");
}

}  // namespace
}  // namespace zludapack
