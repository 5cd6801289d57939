"""The fields that we ask GitHub for.

A query costs one point for each hundred lists that GitHub may have to fetch. A pull request takes seven, so
a batch of 25 costs two points. A list within a list costs one for each item of the outer list, which is why
the comments in threads have a query of their own.
"""

BATCH = 25

_AUTHOR = "author { __typename login }"
_WORKFLOW_RUN = "workflowRun { databaseId event url workflow { databaseId name } }"
_PROTECTION = """requiredApprovingReviewCount requiredStatusCheckContexts requiresConversationResolution
    requiresLinearHistory"""
_RULE = """type parameters {
    ... on RequiredStatusChecksParameters { requiredStatusChecks { context } }
    ... on PullRequestParameters { requiredApprovingReviewCount requiredReviewThreadResolution } }"""
_SUITE = f"databaseId status conclusion {_WORKFLOW_RUN}"
_INLINE = f"id state body diffHunk createdAt {_AUTHOR} pullRequestReview {{ authorCanPushToRepository }}"

PULL_LISTS = {
    "reviews": f"id state body submittedAt updatedAt authorCanPushToRepository commit {{ oid }} {_AUTHOR}",
    "comments": f"id body createdAt authorAssociation {_AUTHOR}",
    "reviewThreads": "id isResolved path line originalLine",
}


def listing(name: str, fields: str, *, paged: bool = False, arguments: str = "first: 100") -> str:
    cursor = ", after: $after" if paged else ""
    return f"{name}({arguments}{cursor}) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }}"


def pull(number: int, fields: str) -> str:
    return f"pullRequest(number: {number:d}) {{ {fields} }}"


def commit(fields: str) -> str:
    return f"object(expression: $commit) {{ ... on Commit {{ {fields} }} }}"


def contexts(number: int | None, *, paged: bool = False) -> str:
    required = "" if number is None else f"isRequired(pullRequestNumber: {number:d})"
    fields = f"""__typename
        ... on CheckRun {{ databaseId name status conclusion title detailsUrl {required}
            checkSuite {{ databaseId app {{ slug }} {_WORKFLOW_RUN} }} }}
        ... on StatusContext {{ id context state description targetUrl createdAt {required} }}"""
    return f"statusCheckRollup {{ {listing('contexts', fields, paged=paged)} }}"


def suites(*, paged: bool = False) -> str:
    return listing("checkSuites", _SUITE, paged=paged)


def checks(number: int | None) -> str:
    return f"oid {contexts(number)} {suites()}"


def rules(*, paged: bool = False) -> str:
    return listing("rules", _RULE, paged=paged)


def protection() -> str:
    # The first is for those who are not administrators, and can be null for those who are.
    switches = "requiresApprovingReviews requiresStatusChecks"
    return f"refUpdateRule {{ {_PROTECTION} }} branchProtectionRule {{ {_PROTECTION} {switches} }}"


def watched(number: int) -> str:
    lists = " ".join(listing(name, fields) for name, fields in PULL_LISTS.items())
    fields = f"""number url state title body isDraft updatedAt totalCommentsCount
        headRefName headRefOid baseRefName baseRefOid isCrossRepository headRepository {{ nameWithOwner }}
        mergeStateStatus reviewDecision isInMergeQueue autoMergeRequest {{ enabledAt }}
        baseRef {{ target {{ oid }} {protection()} {rules()} }}
        commits(last: 1) {{ nodes {{ commit {{ {checks(number)} }} }} }} {lists}"""
    return f"p{number:d}: {pull(number, fields)}"


def threads_with_comments(number: int) -> str:
    fields = f"{PULL_LISTS['reviewThreads']} {listing('comments', _INLINE)}"
    return pull(number, listing("reviewThreads", fields, paged=True))


def from_branch(*, only_open: bool) -> str:
    states = "[OPEN]" if only_open else "[OPEN, CLOSED, MERGED]"
    order = "orderBy: {field: CREATED_AT, direction: DESC}"
    fields = "number url isCrossRepository headRepository { nameWithOwner }"
    arguments = f"first: 100, headRefName: $branch, states: {states}, {order}"
    return listing("pullRequests", fields, paged=True, arguments=arguments)


def before_merge(number: int) -> str:
    fields = "id state headRefOid baseRefName mergeStateStatus isMergeQueueEnabled isInMergeQueue"
    methods = "viewerDefaultMergeMethod squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed"
    return f"{methods} {pull(number, f'{fields} baseRef {{ {protection()} }}')}"


THREAD_COMMENTS = f"""query($thread: ID!, $after: String) {{ node(id: $thread) {{
    ... on PullRequestReviewThread {{ {listing("comments", _INLINE, paged=True)} }} }} }}"""

REPLY = """mutation($thread: ID!, $body: String!) {
    addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) {
        comment { id } } }"""

ENQUEUE = """mutation($pull: ID!, $commit: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $pull, expectedHeadOid: $commit}) {
        mergeQueueEntry { id } } }"""
