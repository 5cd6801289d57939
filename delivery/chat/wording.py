"""Everything that we say in a chat, in English and in Chinese."""

# ruff: noqa: RUF001 - Chinese has punctuation of its own

from delivery.operations.messaging import replies
from delivery.operations.messaging.accounts import Account

_HELP_EN = """\
Write what you want done, or:
{0}delivery TEXT: a task that ends in a pull request
{0}coding TEXT: work in the folder now
{0}plan TEXT: the same, changing nothing
status [ID]
redirect ID TEXT
kill ID, retry ID
stop: end the running turn
undo: take back its edits"""
_HELP_ZH = """\
直接写下要做的事，或者：
{0}delivery 内容：后台任务，完成后提交拉取请求
{0}coding 内容：立即在文件夹中工作
{0}plan 内容：同上，但不改动文件
status [ID]：查看状态
redirect ID 内容：纠正或回答任务
kill ID：终止任务；retry ID：重试
stop：停止当前一轮
undo：撤销其改动"""

PHRASES = {
    "help": (_HELP_EN, _HELP_ZH),
    "paired": ("You are paired. Send help to see what you can do.", "配对成功。发送 help 查看用法。"),
    "paired_early": ("You are paired. This account is not receiving yet.", "配对成功。此账号尚未开启接收。"),
    "started": ("Started.", "已开始。"),
    "queued": ("Queued, with {} ahead of it.", "已排队，前面还有 {} 条。"),
    "finished": ("Finished.", "已完成。"),
    "changed": ("Files changed ({}): {}", "改动的文件（{}）：{}"),
    "stopped": ("Stopped.", "已停止。"),
    "stopping": ("Stopping.", "正在停止。"),
    "nothing_runs": (
        "No turn is running. To end a task: kill ID",
        "当前没有进行中的一轮。终止任务请发送：kill ID",
    ),
    "timed_out": (
        "Time ran out after {:g} s. Tell me to go on, or use {}delivery.",
        "{:g} 秒后超时。可以让我继续，或改用 {}delivery。",
    ),
    "failed": ("That failed: {}", "未能完成：{}"),
    "undone": ("Undone.", "已撤销。"),
    "needs_terminal": ("Needs input in OpenCode: {}", "需要在 OpenCode 中确认：{}"),
    "closed": (
        "Not run: the conversation is not open in OpenCode. Type something in it there.",
        "未执行：该对话未在 OpenCode 中打开。请先在那里发送一条消息。",
    ),
    "cancelled": (
        "Not run: the account was unbound before its turn came.",
        "未执行：轮到它之前，账号已解除绑定。",
    ),
    "interrupted": (
        "That was cut short, and may be half done. Check with status before you repeat it.",
        "执行被中断，可能只完成了一部分。重发前请先用 status 查看。",
    ),
    "stale": (
        "Not run: that message is over an hour old. Send it again if you still want it.",
        "未执行：该消息已超过一小时。如仍需要，请重新发送。",
    ),
    "full": (
        "Not run: too many messages are waiting. Send it again later.",
        "未执行：等待中的消息过多，请稍后重发。",
    ),
    "forwarded": (
        "A forwarded message is not run. Reply to it with what you want done.",
        "转发的消息不会执行。请引用它，并写明要做什么。",
    ),
    "media": ("Not run: only text can be read here.", "未执行：这里只能读取文字消息。"),
    "cannot_post": ("Not run: {}. Invite the app to this channel.", "未执行：{}。请先邀请应用加入此频道。"),
    "usage": ("Write it as: {}", "请这样写：{}"),
    "mistyped": (
        "Not run. Did you mean {}? If not, begin with another word.",
        "未执行。你是想用 {} 吗？如果不是，请换一个词开头。",
    ),
    "options": (
        "Not run: a message takes no options. Leave them out; the agent is chosen with receive-on --driver.",
        "未执行：消息不支持选项，请去掉后重发。代理由 receive-on --driver 指定。",
    ),
    "yours": (
        "No message merges, accepts or approves. On the machine, `delivery show {}` says what to type.",
        "消息不能合并、接受或批准。请在电脑上运行 `delivery show {}` 查看下一步。",
    ),
    "no_task": (
        "There is no task {}. Send status to list the active ones.",
        "没有任务 {}。发送 status 查看进行中的任务。",
    ),
    "task_started": (
        "Started task {}. You will hear when it is ready or needs you.",
        "任务 {} 已开始。就绪或需要你处理时会通知你。",
    ),
    "task_redirected": ("Passed on to task {}.", "已转达给任务 {}。"),
    "task_killed": ("Killed task {}. Its work is kept.", "任务 {} 已终止，其成果已保留。"),
    "task_ready": ("Task {} is ready to merge: {}", "任务 {} 已完成，可以合并：{}"),
    "task_merged": ("Task {} was merged: {}", "任务 {} 已合并：{}"),
    "task_asks": (
        "Task {0} needs input: {1}\nAnswer with: redirect {0} TEXT",
        "任务 {0} 需要你的回复：{1}\n请发送：redirect {0} 内容",
    ),
    "task_waits": ("Task {} needs input. It waits on {}", "任务 {} 需要你处理：{}"),
    "task_stopped": (
        "Task {0} stopped: {1}\nTo go on: retry {0}",
        "任务 {0} 已停止：{1}\n如需继续：retry {0}",
    ),
    "no_tasks": ("No task is active.", "没有进行中的任务。"),
    "more_tasks": ("And {} more.", "另有 {} 个。"),
    "turns": ("Messages running or waiting: {}", "进行中或排队的消息：{}"),
    "queued_state": ("queued", "排队中"),
    "running_state": ("running", "进行中"),
    "pr_created_state": ("pull request open", "已提交拉取请求"),
    "ci_failed_state": ("checks failed", "检查未通过"),
    "ci_passed_state": ("checks passed", "检查已通过"),
    "review_changes_requested_state": ("changes requested", "评审要求修改"),
    "failed_state": ("failed", "失败"),
}


def phrase(key: str, *values: object) -> str:
    english, chinese = PHRASES[key]
    return (chinese if replies.language() == "zh" else english).format(*values)


def slash(account: Account) -> str:
    """Our replies in Slack are in threads, where it allows no slash command."""
    return "!" if account.service == "slack" else "/"
