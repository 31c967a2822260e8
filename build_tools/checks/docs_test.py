"""The README and the manual lead only to what exists."""

import re
import unittest

from layout import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each link into the tree, as a file and an anchor that may be empty."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class DocsTest(unittest.TestCase):
    def test_every_link_leads_to_a_file_and_a_heading(self):
        for page in README, *PAGES:
            for path, anchor in links(page):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    self.assertTrue(path.exists())
                    self.assertTrue(not anchor or anchor in anchors(path))

    def test_the_readme_leads_to_every_page(self):
        self.assertEqual(set(PAGES) - {path for path, _ in links(README)}, set())

    def test_the_readmes_example_is_from_the_sample_that_is_compiled(self):
        examples = re.findall(r"```cpp\n(.*?)```", README.read_text(), re.DOTALL)
        for example, file in zip(examples, ["saxpy.cc", "hello.cc"], strict=True):
            sample = (ROOT / "samples/hello" / file).read_text()
            self.assertIn("".join(example.split()), "".join(sample.split()))

    def test_the_guides_kernels_are_from_the_files_that_the_suite_runs(self):
        files = ROOT.glob("cts/cases/*/kernels/guide.cc")
        compiled = "".join(word for file in files for word in file.read_text().split())
        examples = re.findall(
            r"```cpp\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.DOTALL
        )
        kernels = [text for text in examples if re.search(r"_(KERNEL|TEMPLATE)\(", text)]
        self.assertGreater(len(kernels), 1)
        for text in kernels:
            self.assertTrue("".join(text.split()) in compiled, text)


if __name__ == "__main__":
    unittest.main()
