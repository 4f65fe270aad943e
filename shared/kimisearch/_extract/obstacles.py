"""Telling a page from what stands in its place: a bot check, a sign-in, a shell for scripts, or frames.

An article may quote any of these. So only a page with little text is suspect, and only whole sentences
that speak to the visitor count.
"""

import re
from textwrap import shorten

from selectolax.lexbor import LexborHTMLParser

from kimisearch._extract.dom import remove
from kimisearch._extract.formats import NEEDS_JAVASCRIPT, SIGN_IN

BOT_CHECK = "This site sent a bot check in place of the page. Use another source."
ONLY_FRAMES = "This page has only frames, and no text of its own. Fetch one of them: {}"

_CHALLENGE_ELEMENTS = (
    "#challenge-form, #challenge-running, #challenge-error-text, #cf-challenge-running, #px-captcha,"
    ".cf-browser-verification, #anubis_challenge, #sec-if-cpt-container, form[action*=validateCaptcha],"
    "iframe[src*=_Incapsula_Resource], iframe[src*='captcha-delivery.com']"
)
_CHALLENGE_TITLE = re.compile(
    r"just a moment(?:\.\.\.|…)|attention required! \| cloudflare|access to this page has been denied\.?"
    r"|pardon our interruption|ddos-guard|client challenge|vercel security checkpoint"
    r"|robot check|robot or human\?|radware (?:bot manager )?captcha(?: page)?"
    r"|sucuri website firewall - .*|one moment, please\.\.\."
    r"|百度安全验证|安全验证 - .{1,10}|验证码拦截|滑动验证页面"
)
_CHALLENGE = re.compile(
    r"(?:please |to continue, (?:please )?|we (?:just )?need to |sorry, we just need to )?"
    r"(?:verify(?:ing)?|confirm|prove|mak(?:e|ing) sure) (?:that )?"
    r"you(?: are|'re) (?:a human|human|not a (?:ro)?bot)"
    r"(?: (?:by|to|before) .{1,60})?"
    r"|are you (?:a (?:ro)?bot|(?:a )?human)|sorry, you have been blocked|performing security verification"
    r"|checking (?:your browser(?: before .{1,80})?|if the site connection is secure)"
    r"|(?:please )?complete the (?:security check|captcha)(?: below)? to .{1,60}"
    r"|please wait while (?:your request is being verified|we verify .{1,40})"
    r"|press (?:&|and) hold to confirm you are.{1,30}|please enable js and disable any ad blocker"
    r"|(?:our systems|we)(?: have|'ve) detected unusual (?:traffic|activity) from your .{1,40}"
    r"|request unsuccessful|the requested url was rejected"
    r"|you don't have permission to access .{1,200} on this server"
    r"|当前环境异常.{0,20}|完成验证后即可继续访问"
    r"|请(?:先)?完成(?:下方|以下)?(?:安全|人机)?验证.{0,10}"
    r"|(?:系统检测到)?[您你]的(?:访问|网络|请求)(?:环境)?(?:存在异常|过于频繁).{0,30}"
    r"|正在(?:验证您是否是真人|进行安全(?:检测|验证))"
)
_PLACEHOLDER = re.compile(
    r"(?:(?:app |page )?loading(?: \w+){0,2}|please wait|one moment|wird geladen|laden|lädt"
    r"|chargement(?: en cours)?|cargando|carregando|caricamento|загрузка|読み込み中|로딩 ?중"
    r"|(?:页面)?(?:正在)?(?:努力)?(?:加载|载入|載入)中?|请稍[候后等]"
    r"|[ ,，])++"
)
_ASKS_FOR_JAVASCRIPT = re.compile(
    r"(?:please|you (?:need to|must|have to)) (?:enable|turn on|activate|allow) "
    r"(?:javascript|it to continue).*"
    r"|enable javascript (?:and cookies )?to .*"
    r"|javascript (?:is (?:required|disabled|not available)|must be enabled).*"
    r"|(?:this|our|the) (?:\w+ )?(?:site|website|page|app|application) (?:requires|needs) javascript.*"
    r"|.* doesn't work (?:properly )?without javascript.*|请.{0,10}(?:启用|开启|打开) ?javascript.*"
)
_SENTENCE_END = re.compile(r"[.!?…]++(?!\S)|[。！？\n]")
_MENUS = "nav, header, footer, [role=navigation], [role=banner], [role=contentinfo], a[href^='#']"
# Not one in a menu or a dialog of every page, nor beside the code that a manual shows for it.
_SIGN_IN_FIELDS = (
    "body:not(:has(pre)) input:is([type=password i], [autocomplete~=username i])"
    ":not(:is(nav, header, footer, aside, dialog, [role=dialog], [hidden]) *)"
)
# In characters.
_LONGEST_NOTICE = 500
_MOST_BEFORE_A_CHALLENGE = 100
_MOST_BESIDE_A_CHALLENGE = 500
_MOST_IN_A_SHELL = 60
_LONGEST_FRAME_LIST = 600


def obstacle_in(html: str, title: str, markdown: str, links: list[tuple[str, str]]) -> str:
    """Why a page with this little Markdown cannot be read, or "" if that is all there is to it."""
    tree = LexborHTMLParser(html)
    if tree.css_first("frameset") and links:
        return ONLY_FRAMES.format(shorten(" ".join(dict(links)), _LONGEST_FRAME_LIST, break_on_hyphens=False))
    if tree.css_first(_CHALLENGE_ELEMENTS):
        return BOT_CHECK
    if len(markdown) <= _LONGEST_NOTICE and tree.css_first(_SIGN_IN_FIELDS):
        return SIGN_IN
    has_scripts = tree.css_first("script:not([type*=json])") is not None
    has_media = tree.css_first(":is(img, video, audio, iframe, embed, object):not(noscript *)") is not None
    tree.strip_tags(["script", "style", "template", "title", "svg"])
    remove(tree.css(_MENUS))
    sentences = _sentences(tree)
    if _is_a_challenge(tree, title, sentences):
        return BOT_CHECK
    notices = [one for one in tree.css("noscript") if _is_a_notice(one.text())]
    if notices:
        remove(notices)
        sentences = _sentences(tree)
    is_loading = any(map(_PLACEHOLDER.fullmatch, sentences))
    asks = bool(notices) or any(map(_ASKS_FOR_JAVASCRIPT.fullmatch, sentences))
    own = sum(len(one) for one in sentences if not _is_stock(one) and one not in title.lower())
    if is_loading and asks:
        is_a_shell = own <= _MOST_IN_A_SHELL
    elif is_loading or asks:
        is_a_shell = not own and (has_scripts or bool(notices))
    else:
        is_a_shell = has_scripts and not markdown and not has_media
    return NEEDS_JAVASCRIPT if is_a_shell else ""


def _is_a_challenge(tree: LexborHTMLParser, title: str, sentences: list[str]) -> bool:
    if tree.css_first("blockquote, q, pre, article, textarea:not([name*=captcha])"):
        return False  # Someone quotes a check, or a form that people write in has one.
    if _CHALLENGE_TITLE.fullmatch(title.lower()):
        return True
    first = next((at for at, one in enumerate(sentences) if _CHALLENGE.fullmatch(one)), None)
    if first is None:
        return False
    lengths = [0 if _CHALLENGE.fullmatch(one) or _is_stock(one) else len(one) for one in sentences]
    return sum(lengths[:first]) <= _MOST_BEFORE_A_CHALLENGE and sum(lengths) <= _MOST_BESIDE_A_CHALLENGE


def _is_a_notice(text: str) -> bool:
    return "javascript" in text.lower() and len(" ".join(text.split())) <= _LONGEST_NOTICE


def _is_stock(sentence: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(sentence) or _ASKS_FOR_JAVASCRIPT.fullmatch(sentence))


def _sentences(tree: LexborHTMLParser) -> list[str]:
    """In lower case and without their closing marks. The end of a block ends one too.

    It takes the inline tags out of the tree.
    """
    tree.unwrap_tags(["a", "b", "code", "em", "i", "span", "strong"])
    tree.merge_text_nodes()
    blocks = tree.text(separator="\0").lower().replace("’", "'").split("\0")
    texts = (" ".join(words) for words in map(str.split, blocks) if words)
    parts = (part for text in texts for part in _SENTENCE_END.split(text))
    return [part.strip() for part in parts if part.strip()]
