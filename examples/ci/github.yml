# Copy to .github/workflows/ports.yml. It checks the cases in kernels/ against their goldens, with no GPU.
name: ports
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install an OpenCL runtime for the CPU, and Oclgrind to find races
        run: sudo apt-get update && sudo apt-get install -y g++ pocl-opencl-icd oclgrind
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/portproof
          key: portproof-${{ runner.os }}-${{ vars.PORTPROOF_REV }}
      # Set these two repository variables to where you get portproof, and the commit that you use.
      - name: Install portproof
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.PORTPROOF_GIT }}
          REV: ${{ vars.PORTPROOF_REV }}
        run: rustup update stable && cargo +stable install --locked --git "$URL" --rev "$REV" portproof
      - name: Check the ports
        working-directory: kernels
        run: portproof report --reference golden -o report.html -o junit.xml -o report.md
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('kernels/report.md') != '' }}
        run: cat kernels/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: migration-report
          path: |
            kernels/report.html
            kernels/junit.xml
