#include "ortdiag/core/atomic_file.hpp"

#include <doctest/doctest.h>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"

namespace ortdiag::testing {
namespace {

namespace fs = std::filesystem;

TEST_CASE("a file is not there until it is committed") {
  const TemporaryFolder folder;
  const std::string large(3'000'000, 'b');
  AtomicFile file(folder.path() / "out");
  for (const std::string& piece : {std::string("a"), large, std::string("c")}) file.append(piece);
  file.flush();
  CHECK(!fs::exists(folder.path() / "out"));
  file.commit();
  CHECK((MappedFile(folder.path() / "out").bytes() == "a" + large + "c"));
}

TEST_CASE(
    "a file is replaced through its link, keeps its mode, and survives a draft that is dropped") {
  const TemporaryFolder folder;
  const fs::path real = folder.path() / "real";
  write_atomically(real, "old");
  fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder.path() / "link");

  AtomicFile(folder.path() / "link").append("dropped");
  CHECK(std::string(MappedFile(real).bytes()) == "old");
  write_atomically(folder.path() / "link", "new");
  CHECK(std::string(MappedFile(real).bytes()) == "new");
  CHECK(fs::status(real).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
  CHECK_THROWS_WITH_AS(AtomicFile(folder.path() / "none/out"), doctest::Contains("No such file"),
                       EnvironmentError);
}

}  // namespace
}  // namespace ortdiag::testing
