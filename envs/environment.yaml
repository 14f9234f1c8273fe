# conda env create -f envs/environment.yaml && conda activate fedbenefit && pip install .
name: fedbenefit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - beautifulsoup4>=4.13
  - filelock>=4.7
  - jinja2>=3.1
  - lightgbm>=4.5,<5
  - llvmlite>=0.44
  - matplotlib-base>=3.9
  - numba>=0.61,<0.69
  - numpy>=2.0
  - openpyxl>=3.1
  - optuna>=4.0
  - pandas>=2.2
  - pillow>=10.1
  - platformdirs>=4.0
  - psutil>=5.9
  - pyarrow>=17
  - pydantic>=2.8
  - pyyaml>=6.0
  - requests>=2.32
  - scikit-learn>=1.7
  - scipy>=1.13
  - tabulate>=0.9
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - urllib3>=2.7
  - wcwidth>=0.2
  - pip:
      - pyreadstat>=1.3.8
      - snakemake>=9.27,<9.28
      - snakemake-executor-plugin-slurm>=2.8,<2.9
