"""Ask a Hugging Face language model on this machine: a chat, plain causal or seq2seq one."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from floorcast.annotations.answers import Answer
from floorcast.features._pretrained import load_pretrained, load_tokenizer, load_weights
from floorcast.models.devices import choose_device


class LocalLabeller:
    def __init__(self, name: str, device: str | None = None) -> None:
        self.device = choose_device(device)
        self.seq2seq = load_pretrained(AutoConfig, name).is_encoder_decoder
        kind = AutoModelForSeq2SeqLM if self.seq2seq else AutoModelForCausalLM
        dtype = torch.bfloat16 if self.device.type == "cuda" else torch.float32
        self.model = load_weights(kind, name, dtype).to(self.device).eval()
        self.tokenizer = load_tokenizer(name)

    @torch.inference_mode()
    def __call__(self, prompt: str, max_tokens: int) -> Answer:
        if self.tokenizer.chat_template:
            inputs = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}],
                add_generation_prompt=True,
                return_dict=True,
                return_tensors="pt",
            )
        else:
            text = prompt if self.seq2seq else f"{prompt}\nAnswer:"
            inputs = self.tokenizer(text, return_tensors="pt")
        ids = inputs["input_ids"].to(self.device)
        output = self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=False,
            max_new_tokens=max_tokens,
            pad_token_id=self.tokenizer.eos_token_id,
        )
        answer = output[0, 1 if self.seq2seq else ids.shape[1] :]  # a decoder is given one token
        text = self.tokenizer.decode(answer, skip_special_tokens=True)
        return Answer(text, cut_off=len(answer) >= max_tokens)
