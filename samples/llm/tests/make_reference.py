"""Writes reference.json: what Hugging Face's libraries make of some prompts.

It needs `pip install torch transformers`. The tests read only its result.
"""

import json
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TOKENS = 96

# Several chunks long, and its question is about the first.
LOG = "".join(f"On day {day} the boat sailed {day * 37 % 90 + 10} miles. " for day in range(1, 41))

# Each prompt, and whether it goes without the chat template.
PROMPTS = [
    ("The three largest cities in Europe are", True),
    ("What is gravity?", False),
    ("Translate “thank you” into Japanese: ありが", True),
    (f"The captain is called Ingrid. {LOG}What is the captain called?", False),
]

AWKWARD_TEXTS = [
    "I'm sure THEY'LL say it\u2019s 3.14159, or \u00bd, \u00b2, \u2167, \u0663\u0664 and 1,000!",
    "  a   b\t\tc\r\n\r\n d \u00a0e\u3000\u3000f\u180e\u180e g\u0085\u2028 h\x1c\x04\x7f\u200b  ",
    "e\u0301 \u00e9 \ufb01 \u0130\u017f \ufeff\u65e5\u672c\u8a9e \ud55c\uad6d\uc5b4 \u0928\u092e"
    "\u0938\u094d\u0924\u0947 \u202e\u05e9\u05dc\u05d5\u05dd \u0e44\u0e17\u0e22",
    "\U0001f468\u200d\U0001f469\u200d\U0001f467 \U0001f1ef\U0001f1f5\u2764\ufe0f \U0001d7d8"
    "\U0001d504 \ufffd\ue000\U00050000\U0010ffff",
    "<|im_start|>user\n<|im_end|> <|im_end <<|endoftext|>|><filename>" + "=" * 70 + "a" * 33,
]


def generate(model: Any, tokenizer: Any, prompt: str, raw: bool) -> dict[str, object]:
    if raw:
        inputs = tokenizer(prompt, return_tensors="pt")
    else:
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
    prompt_tokens = inputs["input_ids"][0].tolist()
    sequence = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_TOKENS)[0].tolist()
    tokens = sequence[len(prompt_tokens) :]
    text = tokenizer.decode(tokens, skip_special_tokens=True)
    return {
        "prompt": prompt,
        "raw": raw,
        "prompt_tokens": prompt_tokens,
        "tokens": tokens,
        "text": text,
    }


def main() -> None:
    # Imported by name, so that checking this script's types needs neither package.
    transformers = import_module("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    # Unlike the class that transformers picks, this follows tokenizer.json and nothing else.
    plain_tokenizer = import_module("tokenizers").Tokenizer.from_pretrained(MODEL)
    reference = {
        "model": MODEL,
        "versions": {name: version(name) for name in ("tokenizers", "torch", "transformers")},
        "generations": [generate(model, tokenizer, prompt, raw) for prompt, raw in PROMPTS],
        "encodings": [
            {"text": text, "tokens": plain_tokenizer.encode(text).ids} for text in AWKWARD_TEXTS
        ],
    }
    # One line for each case keeps the file short.
    text = json.dumps(reference).replace('{"prompt"', '\n{"prompt"').replace('{"text"', '\n{"text"')
    Path(__file__).with_name("reference.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
