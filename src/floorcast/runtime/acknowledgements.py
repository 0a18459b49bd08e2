"""What listeners say to show that they follow, in each language. None of it interrupts."""
# ruff: noqa: RUF001

# Sounds, and words that are borrowed everywhere.
_ANY = "mm, mmm, hm, hmm, mhm, mmhm, mhmm, mmhmm, uh, um, huh, uh huh, ah, aha, oh, ok, okay"
_OWN = {
    "ar": "نعم, أجل, ايوه, أيوه, ايوا, أيوة, آه, اه, أها, اها, طيب, تمام, حسنا, حسناً, صح, صحيح, "
    "ماشي, أوكي, اوكي, أكيد, شكرا, شكراً",
    "de": "ja, jo, jaja, genau, gut, klar, alles klar, richtig, stimmt, ach so, verstehe, "
    "in ordnung, super, prima, sehr gut, äh, ähm, danke",
    "en": "yeah, yea, yes, yep, yup, right, alright, all right, sure, gotcha, good, all good, "
    "great, nice, cool, fine, perfect, exactly, true, wow, really, thanks, thank you, i see, "
    "got it, i got it, got you",
    "es": "sí, si, ya, vale, ajá, aja, ujú, claro, bueno, bien, muy bien, de acuerdo, entiendo, "
    "exacto, perfecto, correcto, dale, eh, gracias",
    "fr": "oui, ouais, d'accord, bien, très bien, bien sûr, voilà, je vois, entendu, exactement, "
    "tout à fait, parfait, c'est ça, euh, hum, merci",
    "hi": "हाँ, हां, जी, हाँजी, हांजी, अच्छा, ठीक, ठीक है, सही, सही है, बिल्कुल, हम्म, हूँ, हूं, ओके, "
    "धन्यवाद, haan, han, ji, accha, achha, acha, theek, theek hai, thik hai, yes, yeah, right",
    "id": "ya, iya, oke, baik, betul, benar, sip, oh begitu, paham, terima kasih",
    "it": "sì, si, già, certo, va bene, bene, esatto, capisco, ho capito, d'accordo, perfetto, "
    "giusto, eh, ehm, grazie",
    "ja": "はい, ええ, うん, うーん, ああ, あー, へえ, へー, そう, そうですね, "
    "そうですか, そうです, なるほど, わかりました, 分かりました, ありがとうございます",
    "ko": "네, 예, 응, 음, 어, 아, 그래, 그래요, 그렇죠, 그렇군요, 맞아, 맞아요, "
    "알겠습니다, 알겠어요, 감사합니다",
    "nl": "ja, jawel, oké, goed, prima, precies, klopt, juist, zeker, inderdaad, ik snap het, eh, "
    "dank je, dank u, bedankt",
    "pl": "tak, dobrze, dobra, jasne, rozumiem, okej, no tak, właśnie, dokładnie, dziękuję",
    "pt": "sim, tá, tá bom, tá bem, certo, claro, entendi, pois, uhum, aham, isso, exato, beleza, "
    "perfeito, tudo bem, obrigado, obrigada",
    "ru": "да, ага, угу, так, хорошо, ладно, ясно, понятно, конечно, точно, верно, окей, спасибо",
    "tr": "evet, hı, hıhı, tamam, peki, anladım, tabii, doğru, aynen, olur, teşekkürler",
    "zh": "嗯, 哦, 噢, 啊, 嗯哼, 对, 對, 对的, 對的, 是, 是的, 好, 好的, 行, 明白, 明白了, "
    "知道了, 没错, 沒錯, 谢谢, 謝謝",
}
ACKNOWLEDGEMENTS = {
    language: frozenset(f"{_ANY}, {own}".split(", ")) for language, own in _OWN.items()
}
