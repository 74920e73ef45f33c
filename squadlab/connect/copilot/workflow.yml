# Written by `squadlab copilot --auto-assign`.
name: Give labelled issues to Copilot

on:
  issues:
    types: [labeled]

permissions:
  issues: write

concurrency: squad-copilot-${{ github.event.issue.number }}-${{ github.event.label.name }}

jobs:
  assign:
    if: github.event.label.name == 'squad:copilot' && github.event.issue.state == 'open'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    env:
      ISSUE: ${{ github.api_url }}/repos/${{ github.repository }}/issues/${{ github.event.issue.number }}
    steps:
      - name: Assign Copilot
        env:
          TOKEN: ${{ secrets.COPILOT_ASSIGN_TOKEN }}
          BASE: ${{ github.event.repository.default_branch }}
        run: |
          advice="Store a classic personal access token with the repo scope: gh secret set COPILOT_ASSIGN_TOKEN"
          fail() { echo "::error::$1"; exit 1; }
          [ -n "$TOKEN" ] || fail "The secret is not set. $advice"
          body=$(jq -n --arg repo "$GITHUB_REPOSITORY" --arg base "$BASE" \
            '{assignees: ["copilot-swe-agent[bot]"], agent_assignment: {target_repo: $repo, base_branch: $base}}')
          status=$(curl -sS -o answer.json -w '%{http_code}' "$ISSUE/assignees" --json "$body" \
            -H "Authorization: Bearer $TOKEN" -H "X-GitHub-Api-Version: 2022-11-28")
          case "$status" in
            201) ;;
            401 | 403) fail "GitHub refused the token with $status. $advice" ;;
            *) fail "GitHub answered $status: $(jq -c .message answer.json)" ;;
          esac
          jq -e 'any(.assignees[]; .login | test("^(Copilot$|copilot-swe-agent)"))' answer.json ||
            fail "GitHub ignored the assignment. Enable the Copilot coding agent for this repository."
      - name: Post the routing comment
        env:
          TOKEN: ${{ github.token }}
        run: |
          curl -sS --fail-with-body "$ISSUE/comments" \
            --json '{"body": "Routed to the Copilot coding agent by the squad:copilot label."}' \
            -H "Authorization: Bearer $TOKEN" -H "X-GitHub-Api-Version: 2022-11-28"
