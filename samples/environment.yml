# Everything that the build and the tests need, without root: see docs/install.md.
name: ddlb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - make
  - pkg-config
  - glib
  - expat # glib's pkg-config files name it
  - zlib
  - jansson
  - yajl
  - hdf5 * nompi*
  - libharu
  - font-ttf-dejavu-sans-mono # holds DejaVuSans.ttf too
  - openmpi
  - openblas
  - tomlplusplus
  # For the tests
  - cmocka
  - python >=3.11
  - pytest
  - pytest-xdist
  - h5py
  - scipy
  - pandas
  - jsonschema
  - poppler
  - qpdf
  - groff
  - zsh
