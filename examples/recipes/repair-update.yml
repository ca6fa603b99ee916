# Attaches a verified patch to a dependency update that breaks the build.
name: Repair a dependency update
on: pull_request
permissions:
  contents: read
jobs:
  repair:
    if: contains(fromJSON('["dependabot[bot]", "renovate[bot]"]'), github.event.pull_request.user.login)
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the commit before names the old versions
          persist-credentials: false
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 21
      - name: Install CompileLoop
        env:
          SOURCE: ${{ vars.COMPILELOOP_SOURCE }} # a wheel's address, or git+https://...
        run: pipx install "$SOURCE"
      - name: Look for a repair
        id: repair
        run: |
          result="$RUNNER_TEMP/repair.json"
          compileloop repair . --json > "$result" 2> "$RUNNER_TEMP/progress.log" || true
          compileloop report "$(jq -r .run_dir "$result")" --format github
          echo "patch=$(jq -r '.patch_file // empty' "$result")" >> "$GITHUB_OUTPUT"
      - if: steps.repair.outputs.patch != ''
        uses: actions/upload-artifact@v4
        with:
          name: verified-patch
          path: ${{ steps.repair.outputs.patch }}
          include-hidden-files: true
