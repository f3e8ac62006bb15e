"""The variables and files that point each agent CLI at the loopback model and nowhere else."""

import json

MODEL = "loopback-model"
DEAD_PROXY = "http://127.0.0.1:9"

CODEX_CONFIG = """\
model = "{model}"
model_provider = "loopback"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "LOOPBACK_KEY"
wire_api = "responses"
"""

KIMI_CONFIG = """\
default_model = "loopback"
telemetry = false
[providers.loopback]
type = "{kind}"
base_url = "{url}/v1"
api_key = "loopback"
[models.loopback]
provider = "loopback"
model = "{model}"
max_context_size = 128000
"""


def kimi_config(url, kind="openai"):
    return KIMI_CONFIG.format(kind=kind, url=url, model=MODEL)


def variables(url):
    proxies = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], DEAD_PROXY)
    proxies["NO_PROXY"] = "127.0.0.1,localhost,::1"
    return {
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        "TERM": "xterm-256color",
        "SHELL": "/bin/bash",
        "DO_NOT_TRACK": "1",
        "npm_config_offline": "true",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_AUTH_TOKEN": "loopback",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
        "LOOPBACK_KEY": "loopback",
        "GEMINI_API_KEY": "loopback",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "OPENAI_API_KEY": "loopback",
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_MODEL": MODEL,
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": MODEL,
        "PI_OFFLINE": "1",
    }


def files(url):
    quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    opencode = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "loopback"},
        "models": {MODEL: {}},
    }
    pi = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "loopback"}
    documents = {
        ".claude.json": {"hasCompletedOnboarding": True, "theme": "dark", "projects": {}},
        ".gemini/settings.json": quiet | gemini | {"model": {"name": "gemini-2.5-flash"}},
        ".qwen/settings.json": quiet | {"security": {"auth": {"selectedType": "openai"}}},
        ".config/opencode/opencode.json": {
            "model": f"loopback/{MODEL}",
            "provider": {"loopback": opencode},
        },
        ".pi/agent/models.json": {"providers": {"loopback": pi | {"models": [{"id": MODEL}]}}},
        ".pi/agent/settings.json": {"defaultProvider": "loopback", "defaultModel": MODEL},
    }
    texts = {name: json.dumps(document) for name, document in documents.items()}
    texts[".kimi-code/config.toml"] = kimi_config(url)
    return texts | {".codex/config.toml": CODEX_CONFIG.format(model=MODEL, url=url)}
