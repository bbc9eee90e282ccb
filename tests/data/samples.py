"""Small made-up corpora, and the real ones where the user has them."""

import os
from pathlib import Path

import pytest

from tests.data.mirror import lines_of

# Read at import, since the fixtures hide the variable from the package.
_REAL_DATA = os.environ.get("MINITRANSFORMER_DATA")

# Each language's lines hold what Unicode normalisation would rewrite.
ENGLISH = [
    "Hello, how are you today?",
    "I want to drink some water.",
    "The room has 10 cubic metres.",
]
SCRIPTS = {
    "zh": ["你好，你今天怎么样？", "我想喝一点水……", "这个房间有１０立方米（10m³）。"],
    "ja": [
        "こんにちは、今日はお元気ですか？",
        "ﾐﾈﾗﾙｳｫｰﾀｰを\u3000飲みたいです！",
        "部屋は１０㎥あります。",
    ],
    "ko": [
        "안녕하세요, 오늘 어떻게 지내세요? ㅋㅋ",
        "저는 물을 좀 마시고 싶어요…",
        "이 방은 10㎥ 입니다.",
    ],
    "th": ["สวัสดี วันนี้คุณทำอะไร", "ฉันอยาก\u200bดื่มน้ำสักหน่อย", "ห้องนี้มีขนาด ๑๐ ม.³"],
    "ar": [
        "مرحبًا، كيف حالك اليوم؟",
        "أريد أن أشرب الماء، \ufefb الشاي.",
        "حجم الغرفة\u200f ١٠ م³ تمامًا.",
    ],
    "fa": [
        "سلام، امروز چه می\u200cکنی؟",
        "من می\u200cخواهم کمی آب بنوشم.",
        "این اتاق ۱۰ متر\u200cمکعب است…",
    ],
    "hi": ["नमस्ते, आज आप कैसे हैं?", "मुझे थो\u095cा पानी पीना है।", "यह कक्\u200dष १० घन मीटर का है।"],
    "ru": [
        "Привет, как ты сегодня?",
        "Я хочу выпить воды…",
        "В комнате №\xa01\xa0— ровно 10\xa0м³.",
    ],
    "vi": [
        "Xin chào, hôm nay bạn thế nào?",
        "Tôi muô\u0301n uô\u0301ng chút nước.",
        "Căn phòng rộng 10 m³.",
    ],
}


def real_folder(name):
    if not _REAL_DATA or not (Path(_REAL_DATA) / name).is_dir():
        pytest.skip(f"needs $MINITRANSFORMER_DATA/{name}")
    return (Path(_REAL_DATA) / name).resolve()


def numbered_pairs(count, start=0):
    """Each pair carries its number on both sides, so a shift of one side shows."""
    numbers = range(start, start + count)
    return [(f"The dog has {n} bones.", f"Der Hund hat {n} Knöchelchen.") for n in numbers]


def write_folder(folder, **splits):
    folder.mkdir(exist_ok=True)
    for split, pairs in splits.items():
        (folder / f"{split}.en").write_bytes(lines_of(pairs, 0))
        (folder / f"{split}.de").write_bytes(lines_of(pairs, 1))
    return folder
