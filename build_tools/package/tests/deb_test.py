"""The Debian package, which is read and never installed."""

from harness import DRIVERS, ScratchTest


class DebTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.package = cls.pack("DEB", "halyard_*.deb")

    def test_it_depends_on_what_runs_and_what_users_link_but_on_no_vendor(self):
        field = self.succeed("dpkg-deb", "--field", self.package, "Depends")
        names = {entry.split()[0] for entry in field.split(",")}
        expected = {"libc6", "libstdc++6", "libzstd1", "libabsl-dev", "libzstd-dev", "zlib1g-dev"}
        # Only the kernels inside halyard-llm link Highway.
        self.assertTrue(any(name.startswith("libhwy") for name in names), field)
        if "vulkan" in DRIVERS:
            expected.add("spirv-tools")
        self.assertLessEqual(expected, names)
        self.assertNotRegex(field, "cuda|hip64|hsa|libvulkan|llvm")

    def test_this_machine_meets_what_it_depends_on(self):
        field = self.succeed("dpkg-deb", "--field", self.package, "Depends").strip()
        self.succeed("dpkg-checkbuilddeps", "-I", "-d", field, "/dev/null")

    def test_its_files_are_under_usr_and_its_command_runs(self):
        self.succeed("dpkg-deb", "--extract", self.package, "root")
        self.assertEqual([path.name for path in (self.scratch / "root").iterdir()], ["usr"])
        self.assertIn("cpu://0", self.succeed("root/usr/bin/halyard", "devices"))

    def test_it_has_the_licences_of_what_is_linked_into_it(self):
        self.succeed("dpkg-deb", "--extract", self.package, "root")
        programs = {"libcli11-dev": "BSD", "libgtest-dev": "Google", "librapidcheck-dev": "BSD"}
        self.assert_licences(self.scratch / "root/usr/share/doc/halyard/licences", programs)
