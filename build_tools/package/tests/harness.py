"""What the tests of the packages share. CTest describes the build in the environment."""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
BUILD = Path(os.environ["HALYARD_BUILD"])
CMAKE = Path(os.environ["HALYARD_CMAKE"])
DEVICES = os.environ["HALYARD_DEVICES"].split()
DRIVERS = os.environ["HALYARD_DRIVERS"].split()
SIMULATORS = {"amdgpu": ["amd"], "cuda": ["cuda"], "hip": ["amd"]}
# Those of the Debian packages that the library takes code from, with a word from each licence.
LIBRARY_LICENCES = {
    "libabsl-dev": "Apache",
    "libboost*-dev": "Boost Software License",
    "libmsgpack-cxx-dev": "Boost Software License",
    "nlohmann-json3-dev": "Niels Lohmann",
    "common-licenses/Apache-2.0": "TERMS AND CONDITIONS",
}
if "vulkan" in DRIVERS:
    LIBRARY_LICENCES |= {"spirv-tools": "Khronos"}


def hello_line(driver):
    return f"{driver}://0: y = 0.5, 3.5, ..., 3069.5\n"


def launcher(programs, driver):
    """The words before a command that is to have a device of this driver."""
    return [programs / "halyard-sim", *SIMULATORS[driver], "--"] if driver in SIMULATORS else []


class ScratchTest(unittest.TestCase):
    """Has a folder outside the checkout, which the tests of a class share."""

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="halyard-package-")
        cls.addClassCleanup(scratch.cleanup)
        cls.scratch = Path(scratch.name).resolve()

    @classmethod
    def attempt(cls, *command, **variables):
        # With these, ccache knows its objects again in the next run's folder.
        shared = {"CCACHE_BASEDIR": cls.scratch, "CCACHE_NOHASHDIR": "1"}
        environment = os.environ | shared | variables
        return subprocess.run(
            command, cwd=cls.scratch, env=environment, capture_output=True, text=True, check=False
        )

    @classmethod
    def succeed(cls, *command, **variables):
        result = cls.attempt(*command, **variables)
        assert result.returncode == 0, f"{command}\n{result.stdout[-9000:]}{result.stderr[-9000:]}"
        return result.stdout

    def assert_licences(self, folder, others):
        for pattern, words in (LIBRARY_LICENCES | others).items():
            with self.subTest(pattern):
                self.assertTrue(any(words in path.read_text() for path in folder.glob(pattern)))

    @classmethod
    def install(cls):
        cls.succeed(CMAKE, "--install", BUILD, "--prefix", cls.scratch / "prefix")
        return cls.scratch / "prefix"

    @classmethod
    def pkg_config(cls, kind, name):
        """The flags of a package that is installed in `cls.prefix`."""
        folders = os.pathsep.join(str(path.parent) for path in cls.prefix.rglob("halyard.pc"))
        return shlex.split(cls.succeed("pkg-config", kind, name, PKG_CONFIG_PATH=folders))

    @classmethod
    def compile(cls, *words):
        compiler = [*os.environ["CMAKE_CXX_COMPILER_LAUNCHER"].split(), os.environ["CXX"]]
        cls.succeed(*compiler, "-std=c++20", "-c", *words)

    @classmethod
    def pack(cls, generator, pattern):
        config = BUILD / "CPackConfig.cmake"
        cls.succeed(CMAKE.with_name("cpack"), "--config", config, "-G", generator, "-B", "packed")
        (package,) = (cls.scratch / "packed").glob(pattern)
        return package

    @classmethod
    def project(cls, name):
        """Makes a project of the sample's sources and one of the folders in projects/."""
        for part in ROOT / "samples/hello", HERE / "projects" / name:
            shutil.copytree(part, cls.scratch / name, dirs_exist_ok=True)
        return cls.scratch / name

    @staticmethod
    def configuration(source, build, **options):
        # Optimizing would take several times as long, and is not what these tests are about.
        options |= {"CMAKE_BUILD_TYPE": "Release", "CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG"}
        definitions = [f"-D{name}={value}" for name, value in options.items()]
        return [CMAKE, "-G", "Ninja", "-S", source, "-B", build, *definitions]

    @classmethod
    def build(cls, source, **options):
        build = source / "build"
        cls.succeed(*cls.configuration(source, build, **options))
        # CTest runs other tests beside this one.
        cls.succeed(CMAKE, "--build", build, "--parallel", "1")
        return build

    @classmethod
    def repository(cls):
        """Commits the working tree, as it is now, to a new repository."""
        copy = cls.scratch / "halyard"
        listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in cls.succeed("git", "-C", ROOT, *listing).split("\0"):
            if (ROOT / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy / name)
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in ["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=test"]:
            cls.succeed(*git, *step, GIT_CONFIG_GLOBAL=os.devnull)
        return copy
