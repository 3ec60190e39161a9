name: Test
on:
  push:
    branches: ["**"]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { part: lint, command: scripts/lint }
          - { part: linux, command: scripts/test --linux }
          - { part: wine, command: scripts/test --wine }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/zludapack-dev/windows-libraries-*
            ~/.cache/zludapack-dev/ccache
          key: build-${{ matrix.part }}-${{ github.sha }}
          restore-keys: build-${{ matrix.part }}-
      - uses: actions/cache@v4
        if: matrix.part == 'wine'
        with:
          path: ~/.cache/zludapack-dev/wheels/*.whl
          key: wheels-linux-${{ hashFiles('tests/wheels/*.txt') }}
      - run: ${{ matrix.command }}
        env:
          ZLUDAPACK_WERROR: "ON"

  exe:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/zludapack-dev/windows-libraries-*
            ~/.cache/zludapack-dev/ccache
          key: build-exe-${{ github.sha }}
          restore-keys: build-exe-
      - run: scripts/build windows all
      - uses: actions/upload-artifact@v4
        with:
          name: windows-build
          path: |
            build/windows/zludapack.exe
            build/windows/tests/*.exe
            build/windows/tests/*.dll

  # What Wine cannot show: junctions, the Restart Manager, and the refusal of a certificate.
  windows:
    needs: exe
    runs-on: windows-2022
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: windows-build
          path: build/windows
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/zludapack-dev/wheels/*.whl
          key: wheels-windows-${{ hashFiles('tests/wheels/*.txt') }}
      - run: python -m pip install pytest
      - run: python -m support.wheels
        working-directory: tests
      # Outside the user's profile, whose name doctor hides in the paths that the tests look for.
      - run: python -m pytest tests -q --hosts windows --basetemp "$env:RUNNER_TEMP/pytest"
