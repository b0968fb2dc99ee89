name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths:
      - setup.py
      - pyproject.toml
      - MANIFEST.in
      - tools/metadata.py
      - csrc/runtime/**
      - csrc/simd/**
      - csrc/program/step.h
      - .github/**
  workflow_dispatch:

permissions:
  contents: read

env: # where the README's links lead on the index page
  FASTACT_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
  FASTACT_COMMIT: ${{ github.sha }}

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build --sdist
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/fastact-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: manylinux_x86_64 }
          - { runner: ubuntu-24.04, platform: musllinux_x86_64 }
          - { runner: ubuntu-24.04-arm, platform: manylinux_aarch64 }
          - { runner: ubuntu-24.04-arm, platform: musllinux_aarch64 }
          - { runner: macos-15, platform: macosx_arm64 }
          - { runner: macos-15-intel, platform: macosx_x86_64 }
          - { runner: windows-2025, platform: win_amd64 }
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: pypa/cibuildwheel@v4.4.0
        env:
          CIBW_BUILD: cp*-${{ matrix.platform }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: wheelhouse/*.whl

  check: # apart from publish, so that twine never runs with the right to upload
    needs: [sdist, wheels]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: pipx run twine check --strict dist/*

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # for trusted publishing
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
