"""The real OpenClaw gateway, between a stand-in for Telegram and the scripted model.

with Telegram() as chat, ModelServer(script) as model:
    gateway = Gateway(home, chat, model.url)  # writes openclaw.json
    with gateway.running(env):
        chat.type("/delivery fix it")
        eventually(lambda: chat.heard("ready"))
"""
