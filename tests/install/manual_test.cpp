// The installed man pages as man shows them, and completion as each shell does it.
#include "install/user.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ElementsAreArray;
using testing::HasSubstr;

class Manual : public User {
 protected:
  std::vector<std::string> commands() {
    return lines_of(shell("$PREFIX/bin/fpgacm --help | sed -n 's/^  \\([a-z]*\\) .*/\\1/p'"));
  }

  std::string man(const std::string& page) {
    return shell("LC_ALL=C.UTF-8 MANWIDTH=200 man -M $PREFIX/share/man " + page);
  }

  /// Types each line into an interactive shell on a terminal, and compares what it then runs.
  void expect_completion(const std::string& interactive_shell, const std::string& setup) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"conn\t", "connect"},
        {"--vers\t", "--version"},
        {"connect --priv\t", "connect --private-data"},
        {"connect 0x1 --no-q\t", "connect 0x1 --no-qp"},
        {"connect 0002:c903:00a1:b2c3 --transport k\t",
         "connect 0002:c903:00a1:b2c3 --transport kernel"},
        {"connect --qp-type=x\t", "connect --qp-type=xrc"},
        {"connect --qp-type u\t", "connect --qp-type uc"},
        {"listen --qp-type rc --qp-t\t", "listen --qp-type rc --qp-type"},
        {"export mer\t", "export mermaid"},
        {"decode -v ca\t", "decode -v capture one.pcap"},
        {"demo --record ca\t", "demo --record capture one.pcap"},
        {"export --out f\tx", "export --out folder/x"},
        {"replay --to ca\t", "replay --to ca"},
        {"path ca\t", "path ca"},
        {"decode --word-o\t", "decode --word-order"},
        {"decode --priv\t", "decode --priv"}};
    std::string keys = setup + "\nfpgacm() { echo \"$*\" >>ran; }\n";
    std::vector<std::string> expected;
    for (const auto& [typed, completed] : cases) {
      keys += "fpgacm " + typed + "\n";
      expected.push_back(completed);
    }
    shell(
        "mkdir folder; touch file 'capture one.pcap'; export PREFIX TERM=dumb\n"
        "timeout 60 script -qc '" +
        interactive_shell + "' /dev/null <<'END'\n" + keys + "exit\nEND");
    EXPECT_THAT(lines_of(shell("cat ran")), ElementsAreArray(expected));
  }
};

TEST_F(Manual, EachPageRendersWithNoWarning) {
  SKIP_WITHOUT("groff");
  EXPECT_EQ(
      shell("for page in $PREFIX/share/man/man[13]/*; do groff -man -Tutf8 -ww -z $page; done; "
            "! grep -r '@[A-Z]*@' $PREFIX/share/man"),
      "");
}

TEST_F(Manual, EachCommandHasAPageWithTheOptionsOfItsHelp) {
  SKIP_WITHOUT("man");
  const std::string overview = man("1 fpgacm");
  const std::vector<std::string> names = commands();
  EXPECT_THAT(names, testing::Contains("connect"));
  for (const std::string& name : names) {
    EXPECT_THAT(overview, HasSubstr("fpgacm-" + name + "(1)"));
    const std::string page = man("fpgacm-" + name);
    const std::string options = shell("$PREFIX/bin/fpgacm " + name +
                                      " --help | grep -oE '^  (-.,)?--[a-z-]+' | sed 's/.*--/--/'");
    for (const std::string& option : lines_of(options)) EXPECT_THAT(page, HasSubstr(" " + option));
  }
  EXPECT_THAT(man("fpgacm-path"), AllOf(HasSubstr("fpgacm path [OPTIONS] PEER\n"),
                                        HasSubstr("-C, --ca NAME"), HasSubstr("adapter's port")));
  EXPECT_THAT(man("3 fpgacm"), HasSubstr("<fpgacm/host.hpp>"));
}

TEST_F(Manual, BashCompletes) {
  SKIP_WITHOUT("script");
  expect_completion("bash --norc", "source $PREFIX/share/bash-completion/completions/fpgacm");
}

TEST_F(Manual, ZshCompletes) {
  SKIP_WITHOUT("script");
  SKIP_WITHOUT("zsh");
  expect_completion(
      "zsh -f", "fpath=($PREFIX/share/zsh/site-functions $fpath); autoload compinit; compinit -uD");
}

TEST_F(Manual, FishCompletes) {
  SKIP_WITHOUT("fish");
  const auto offers = [&](const std::string& typed) {
    return shell(
        "touch capture.pcap; PATH=$PREFIX/bin:$PATH fish -N -c \"source "
        "$PREFIX/share/fish/vendor_completions.d/fpgacm.fish; complete -C 'fpgacm " +
        typed + "'\" | cut -f1");
  };
  EXPECT_EQ(offers("conn"), "connect\n");
  EXPECT_EQ(offers("connect --priv"), "--private-data\n");
  EXPECT_EQ(offers("listen --qp-type u"), "uc\nud\n");
  EXPECT_EQ(offers("export mer"), "mermaid\n");
  EXPECT_EQ(offers("decode ca"), "capture.pcap\n");
  EXPECT_EQ(offers("demo --record ca"), "capture.pcap\n");
  EXPECT_EQ(offers("path ca"), "");
}

}  // namespace
}  // namespace fpgacm::test
