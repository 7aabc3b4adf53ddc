name: deinplace
description: Annotate in-place PyTorch writes, upload a patch that removes them, and write the evidence to the job summary.

inputs:
  args:
    description: Paths and further flags for `deinplace fix --diff`, quoted as in a shell.
    default: .
  verify:
    description: >-
      `true` runs the checked-out code to compare both versions, `false` runs none of it.
      `auto` is `true` except for pull requests from forks, `pull_request_target` and `workflow_run`.
    default: auto
  fail:
    description: Whether a patch or a likely error fails the step. An error always does.
    default: "true"
  artifact-name:
    description: The name of the uploaded patch. Each job of a matrix needs its own.
    default: deinplace-patch
  working-directory:
    description: Where to run, for a repository that is checked out into a subfolder. The patch's paths count from there.
    default: .

outputs:
  status:
    description: The exit status of `deinplace fix --diff`.
    value: ${{ steps.fix.outputs.status }}
  patch:
    description: The path of the patch, or nothing if there is no edit.
    value: ${{ steps.fix.outputs.patch }}

runs:
  using: composite
  steps:
    - name: Install deinplace
      shell: bash
      # -I keeps a pip.py in the checkout from being run instead.
      run: python -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Make the patch
      id: fix
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        VERIFY: ${{ inputs.verify }}
        ARTIFACT: ${{ inputs.artifact-name }}
        UNTRUSTED: >-
          ${{ github.event_name == 'pull_request_target' || github.event_name == 'workflow_run' ||
          (github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository) }}
      run: |
        case "$VERIFY:$UNTRUSTED" in
          false:* | auto:true) mode=--no-verify ;;
          true:* | auto:*) mode=--verify ;;
          *) echo "::error::The input 'verify' must be true, false or auto."; exit 2 ;;
        esac
        folder=$(mktemp -d "$RUNNER_TEMP/deinplace.XXXXXX")
        # xargs splits words and reads quotes, but expands nothing.
        xargs printf '%s\0' <<< "${ARGS:-.}" > "$folder/arguments"
        # Our options must come last to win, yet before any `--`, after which they would be read as paths.
        options=() paths=()
        while IFS= read -r -d '' word; do
          if [ "$word" = -- ] || [ ${#paths[@]} -gt 0 ]; then paths+=("$word"); else options+=("$word"); fi
        done < "$folder/arguments"

        status=0
        # If the last option of `args` lacks its value, it takes the second --diff, and not the mode.
        python -I -m deinplace fix --diff "${options[@]}" --diff "$mode" \
          --format github --output "$folder/annotations" --report "markdown=$folder/summary.md" "${paths[@]}" \
          > "$folder/deinplace.patch" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"
        if [ -f "$folder/summary.md" ]; then
          cat "$folder/annotations"
          cat "$folder/summary.md" >> "$GITHUB_STEP_SUMMARY"
        fi
        if [ -s "$folder/deinplace.patch" ]; then
          echo "patch=$folder/deinplace.patch" >> "$GITHUB_OUTPUT"
          apply="gh run download $GITHUB_RUN_ID --name $(printf %q "$ARTIFACT") && git apply deinplace.patch"
          printf '\nTo apply the patch:\n\n    %s\n' "$apply" >> "$GITHUB_STEP_SUMMARY"
        fi

    - name: Upload the patch
      if: steps.fix.outputs.patch != ''
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.fix.outputs.patch }}

    - name: Report the status
      if: steps.fix.outputs.status != '0' && (inputs.fail == 'true' || steps.fix.outputs.status != '1')
      shell: bash
      env:
        STATUS: ${{ steps.fix.outputs.status }}
      run: exit "$STATUS"
