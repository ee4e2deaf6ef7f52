import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent

EXTRAS = {
    "gym": ["gym==0.26.2"],
    "atari": ["ale-py>=0.10.2,<0.13", "opencv-python-headless>=4.10"],
    "box2d": ["box2d>=2.3.10", "pygame-ce>=2.5"],
    "dm-control": ["dm-control>=1.0.28", "shimmy>=2.0,<3"],
    "robotics": ["gymnasium-robotics>=1.4.2,<1.5"],
    "video": ["imageio>=2.36", "imageio-ffmpeg>=0.5", "pygame-ce>=2.5"],
    "tensorboard": ["tensorboard>=2.20"],
    "moac": ["scikit-learn>=1.6"],
    "optuna": ["optuna>=4.2"],
    "onnx": ["onnx>=1.18", "onnxruntime>=1.22"],
    "datasets": ["minari[hdf5]>=0.5.4", "pyarrow>=18.0"],
}
EXTRAS["all"] = sorted({requirement for extra in EXTRAS.values() for requirement in extra})
# These two install gigabytes.
EXTRAS["sb3"] = ["stable-baselines3>=2.7"]
EXTRAS["cuda"] = ["tensorflow[and-cuda]"]
EXTRAS["dev"] = [
    "import-linter>=2.18",
    "joblib",
    "mypy",
    "pytest",
    "pytest-xdist",
    "ruff",
    "types-PyYAML",
    "types-tensorflow",
]

setup(
    name="baselines-repro",
    version=re.findall(r'__version__ = "(.+)"', (HERE / "baselines_repro/core/versions.py").read_text())[0],
    description="OpenAI Baselines and Stable Baselines 2, faithful and fast, on today's TensorFlow, Gymnasium and MPI",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    packages=find_packages(include=["baselines_repro*", "deepq_branching*", "gail*"]),
    package_data={
        "": ["py.typed"],
        "baselines_repro": ["trained/*.zip"],
        "baselines_repro.commands": ["tuned.toml"],
        "baselines_repro.reproduction": ["suites/*.toml", "page.css"],
    },
    python_requires=">=3.11",
    # run_scripts/test-oldest.sh tests the lower bounds. docs/contributing.md gives the reasons for the upper ones.
    install_requires=[
        "cloudpickle>=3.0",
        "gymnasium[mujoco]>=1.0,<1.5",
        "h5py>=3.11",
        "matplotlib>=3.10",
        "mpi4py>=4.1,<5",
        "mpich>=4.3; sys_platform != 'win32'",
        "mujoco>=3.3.0,<4.3",
        "numba>=0.61",
        "numpy>=2.1,<3",
        "pandas>=2.2",
        "pillow>=11.0",
        "psutil>=7.1",
        "pyyaml>=6.0",
        "scipy>=1.14",
        "tensorflow>=2.20,<2.23",
        "threadpoolctl>=3.5",
        "tqdm>=4.66",
    ],
    extras_require=EXTRAS,
)
