"""List the credentials that have a recognisable shape, one to a row."""

from typing import Literal, NamedTuple

# How much doubt a match deserves; `tokens` has the function for each.
Check = Literal["anywhere", "word-start", "whole-word", "random-word", "random-rest"]


class Shape(NamedTuple):
    """This holds the form of one issuer's tokens.

    A token is `before`, `mark` and `rest`. The scan looks for `mark`, which should be rare.
    """

    issuer: str
    mark: str
    rest: str
    check: Check = "word-start"
    kind: str = "api-token"
    before: str = ""


_A = "[A-Za-z0-9]"
_U = "[A-Za-z0-9_-]"
_B = "[A-Za-z0-9+/]"
_H = "[0-9a-fA-F]"
_E = "[A-Za-z0-9_=-]"
_UUID = f"{_H}{{8}}(?:-{_H}{{4}}){{3}}-{_H}{{12}}"

# Whatever follows one of these is a token if it is long and random.
PREFIXES = {
    "1Password": "ops_eyJ",
    "Adobe": "p8e-",
    "Amazon Bedrock": "bedrock-api-key-",
    "Atlassian": "ATATT3|ATCTT3",
    "Brevo": "xkeysib-|xsmtpsib-",
    "Buildkite": "bkua_",
    "CircleCI": "CCIPAT_",
    "Clojars": "CLOJARS_|clojars_",
    "Contentful": "CFPAT-",
    "Defined Networking": "dnkey-",
    "DigitalOcean": "do[opr]_v1_",
    "Docker": "dckr_[op]at_",
    "Doppler": r"dp\.(?:pt|st|sa|ct)\.",
    "Duffel": "duffel_(?:test|live)_",
    "Dynatrace": r"dt0[cs][01][0-9]\.",
    "Figma": "figd_",
    "Fly": "fm2_|fm1[ar]_|fo1_",
    "Frame.io": "fio-u-",
    "Grafana": "glsa_|glc_|eyJrIjoi",
    "Groq": "gsk_",
    "Heroku": "HRKU-",
    "Intra 42": "s-s4t2(?:ud|af)-",
    "LangSmith": "lsv2_",
    "Linear": "lin_api_|lin_oauth_",
    "Netlify": "nfp_",
    "New Relic": "NRAK-|NRII-",
    "Notion": "ntn_",
    "NVIDIA": "nvapi-",
    "Perplexity": "pplx-",
    "Pinecone": "pcsk_",
    "PlanetScale": "pscale_",
    "PostHog": "phx_",
    "Postman": "PMAK-",
    "Prefect": "pn[ub]_",
    "Pulumi": "pul-",
    "ReadMe": "rdme_",
    "RubyGems": "rubygems_",
    "Scalingo": "tk-us-",
    "Sentry": "sntry[su]_",
    "Shippo": "shippo_(?:live|test)_",
    "Shopify": "shp(?:at|ca|pa|ss)_",
    "SonarQube": "sq[apu]_",
    "Sourcegraph": "sgp_",
    "Supabase": "sbp_|sb_secret_",
    "Tailscale": "tskey-",
    "Tavily": "tvly-",
    "Typeform": "tfp_",
    "Vault": r"hv[sbr]\.",
    "xAI": "xai-",
}

# fmt: off
SHAPES = (
    Shape("AWS", "(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{4}", "[A-Z0-9]{12}", "whole-word",
          "aws-access-key"),
    Shape("GitHub", "gh[pousr]_", _A + "{20,}", "anywhere", "github-token"),
    Shape("GitHub", "github_pat_", r"\w{22,}", "anywhere", "github-token"),
    Shape("GitLab", "gl(?:pat|dt|rt|ptt|cbt|oas|ft|ffct|imt|soat|agent)-",
          _U + r"{20,}(?:(?:\.\w{2})?\.[0-9a-z]{9})?", kind="gitlab-token"),
    Shape("GitLab", "GR1348941", _U + "{20,}", kind="gitlab-token"),
    Shape("GitLab", "_gitlab_session=", "[0-9a-z]{32}", kind="gitlab-token"),
    Shape("Slack", "(?:xox[abceoprs]|xapp)-", "[A-Za-z0-9-]{8,}", kind="slack-token"),
    Shape("Slack", r"xoxe\.xox", "[A-Za-z]-[A-Za-z0-9-]{8,}", kind="slack-token"),
    Shape("Slack", "xoxd-", "[A-Za-z0-9%+/]{40,}", kind="slack-token"),
    Shape("Slack", r"hooks\.slack\.com/", f"(?:services|workflows|triggers)/{_B}{{24,}}",
          kind="slack-webhook"),
    Shape("Stripe", "[sr]k_(?:live|test|prod)_", _A + "{10,}", kind="stripe-key"),
    Shape("Stripe", "whsec_", _B + "{24,}", kind="stripe-key"),
    Shape("Anthropic", "sk-ant-", _U + "{20,}", "anywhere", "anthropic-key"),
    Shape("OpenAI", "sk-(?:proj|svcacct|admin)-", _U + "{20,}", kind="openai-key"),
    Shape("OpenAI", "sk-" + _U + "{12}", _U + "{8,}", "random-word", "openai-key"),
    Shape("Google", "AIza", _U + "{30,}", kind="google-key"),
    Shape("Google", "GOCSPX-", _U + "{20,}", kind="google-key"),
    Shape("Google", r"ya29\.", r"(?:c\.)?" + _U + "{20,}", kind="google-key"),
    Shape("Google", "1//0", _U + "{60,}", kind="google-key"),
    Shape("npm", "npm_" + _A + "{8}", _A + "{22,}", kind="npm-token"),
    Shape("PyPI", "pypi-Ag", _U + "{30,}", kind="pypi-token"),
    Shape("Hugging Face", "hf_" + _A + "{8}", _A + "{22,}", kind="huggingface-token"),
    Shape("Hugging Face", "api_org_", _A + "{34}", "whole-word", "huggingface-token"),
    Shape("age", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}", "anywhere", "age-key"),
    Shape("JWT", "eyJ" + _U + r"{8,}\.", rf"{_U}{{2,}}\.{_U}*", kind="jwt"),
    Shape("JWT with other padding", r"\.ey" + _U + "{4}", r"[\w/-]{13,}\.[\w/-]*", kind="jwt",
          before="ey" + _A + "{17,}"),
    Shape("JWT in base64", "ZXlK", r"[\w+/-]{44,}=*", kind="jwt"),
    Shape("1Password", "A3-[A-Z0-9]{6}-", "[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}"),
    Shape("Airtable", rf"pat{_A}{{14}}\.", "[a-f0-9]{64}", "whole-word"),
    Shape("Alibaba", "LTAI", _A + "{12,20}", "whole-word"),
    Shape("Amazon Bedrock", "ABSK", _B + "{100,}=*"),
    Shape("Amazon Bedrock", "bedrock-api-key-", "YmVkcm9jay5hbWF6b25hd3MuY29t" + _B + "*=*"),
    Shape("Amazon ECR", "eyJwYXlsb2FkIjoi", _B + "{100,}=*", "anywhere"),
    Shape("Amazon STS", "(?:IQoJb3JpZ2lu|F[Qw]oG?ZXIvYXdz)", _B + "{100,}=*", "anywhere"),
    Shape("Artifactory", "AKCp", _A + "{69}", "whole-word"),
    Shape("Artifactory", "cmVmd", _A + "{59}", "whole-word"),
    Shape("Authress", r"\.acc[_-]", r"[A-Za-z0-9-]{10,32}\.[\w+/=-]{30,}",
          before=rf"(?:sc|ext|scauth|authress)_{_A}{{5,30}}\.{_A}{{4,6}}"),
    Shape("Azure Entra", "[0-9]Q~", r"[\w~.-]{31,34}", before=r"[\w~.-]{3}"),
    Shape("Azure Storage and Cosmos DB", r"(?:\+ASt|ACDb|\+ABa)", _B + "{5}[AQgw]==",
          before=_B + "{76}"),
    Shape("Azure services", "JQQJ99", _A + "{26,30}", "whole-word", before=_A + "{52}"),
    Shape("ClickHouse", f"4b1d{_A}{{9}}", _A + "{29}", "whole-word"),
    Shape("Cloudflare", r"v1\.0-[a-f0-9]{8}", "[a-f0-9]{16}-[a-f0-9]{146}"),
    Shape("Databricks", "dapi[0-9a-f]{4}", "[0-9a-f]{28}"),
    Shape("Discord", r"discord(?:app)?\.com/api/webhooks/", rf"\d+/{_U}{{60,}}"),
    Shape("Dropbox", r"sl\.[A-Za-z0-9_.=-]{8}", _E + "{122,}"),
    Shape("EasyPost", "EZ[AT]K", _A + "{54}", "whole-word"),
    Shape("Facebook", "EAA[MC]", _A + "{100,}"),
    Shape("Facebook", "[0-9]{8}[|%]", _U + "{27,40}", "random-rest", before="[0-9]{7,8}"),
    Shape("Flutterwave", "FLW(?:SEC|PUB)K", f"(?:_TEST)?-{_A}{{12,}}(?:-X)?"),
    Shape("Google", "ewogICJ0eXBlIjogInNlcnZpY2VfYWNjb3VudC", _B + "{100,}=*", kind="google-key"),
    Shape("Harness", r"[ps]at\." + _U + "{8}", rf"{_U}{{14}}\.{_A}{{24}}\.{_A}{{20}}"),
    Shape("Infracost", "ico-", _A + "{32}", "whole-word"),
    Shape("MaxMind", "_mmk", "", "whole-word", before=f"{_A}{{6}}_{_A}{{29}}"),
    Shape("Microsoft Teams", r"\.webhook\.office\.com/", r"webhookb2/[\w@/-]{100,}", "anywhere"),
    Shape("Octopus Deploy", "API-[A-Z0-9]{8}", "[A-Z0-9]{18,28}", "whole-word"),
    Shape("OpenShift", "sha256~", _U + "{43}"),
    Shape("Plaid", "access-(?:sandbox|development|production)-", _UUID),
    Shape("SendGrid", r"SG\.[\w.=-]{8}", r"[\w.=-]{58}", "random-rest"),
    Shape("SettleMint", "sm_[aps]at_", _A + "{16,}"),
    Shape("Square", "EAAA", _U + "{22,60}", "random-rest"),
    Shape("Square", "sq0(?:atp|csp)-", _U + "{22,}"),
    Shape("Telegram", "[0-9]:AA", _U + "{33}", before="[0-9]{4,15}"),
    Shape("Terraform", r"\.atlasv1\.", _E + "{60,}", before=_A + "{14}"),
    Shape("Twilio", f"SK{_H}{{8}}", _H + "{24}", "whole-word"),
    Shape("Yandex", "AQVN", _U + "{35,38}", "random-rest"),
)
# fmt: on
