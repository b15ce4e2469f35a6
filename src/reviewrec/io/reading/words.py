"""Split a column's name into words, and give their meanings.

``reviewerName``, ``nom_du_client`` and ``用户名`` all mean a person and a name.
"""

import re
import unicodedata
from functools import cache, lru_cache

UNKNOWN = "?"
PLATFORM = r"(?:amazon|kindle|google|tripadvisor|booking|flipkart|etsy|ebay|walmart|shopee|lazada)"
# Words are written without accents. One that stands under several meanings has them all.
VOCABULARY = {
    # Whom or what a column is about.
    "person": """user reviewer author customer cust consumer buyer purchaser shopper member guest visitor
        client traveler traveller passenger patient profile commenter critic rater respondent writer
        taster student employee by nick nickname pseudo usuario utente utilisateur utilizador autor
        auteur autore cliente kunde nutzer benutzer verfasser rezensent klant gebruiker klient uzytkownik
        kullanici musteri yazar pengguna pembeli penulis nguoi khach автор пользовател клиент покупател
        用户 用戶 作者 买家 会员 昵称 评论者 评论人 ユーザー 投稿者 カスタマー 작성자 사용자 닉네임 고객
        회원 구매자 مستخدم avaliador recensore recenzent pelanggan utilizator uzivatel anvandare kayttaja
        surname prenom apellido cognome sobrenome vorname nachname soyad фамилия
        felhasznalo користувач χρήστης משתמש کاربر ผู้ใช้""",
    "item": """item product prod article artikel articulo listing lineitem goods asin isbn pid producto
        produto produit produkt prodotto produk urun barang sanpham товар продукт 商品 产品 製品 상품
        제품 منتج produs termek tuote προϊόν מוצר محصول สินค้า""",
    "thing": """movie film book recipe game app application package hotel restaurant business drug
        medicine course airline beer wine album anime show series podcast attraction property venue car
        vehicle perfume professor doctor chef pelicula filme libro livro livre buch spiel juego jogo
        restaurante ristorante albergo otel restoran kitap aplikasi wisata tempat фильм книга отель 电影
        酒店 餐厅 景点 影片 作品 映画 ホテル 영화 호텔""",
    "shop": """shop store branch company firm employer bank outlet clinic park tienda loja boutique
        magasin filiale empresa entreprise unternehmen firma magaza toko магазин 店铺 门店 店舗 店名 매장
        arbeitgeber azienda negozio sklep компани 公司 商家 회사 상호명 가게""",
    "subject": "entity service target object model reviewee reviewable",
    "place": "place",
    "brand": "brand marca marque marke бренд 品牌",
    "maker": "director artist actor cast composer singer illustrator narrator",
    "review": """review rev testimonial opinion resena critica critique avis rezension recensione
        recensie recenzja recenze opinia opiniao opinione ulasan inceleme отзыв рецензи 评论 評論 短评
        レビュー 口コミ クチコミ 리뷰 후기 مراجعة รีวิว відгук recenzie omdome anmeldelse arvostelu""",
    "comment": """comment cmt feedback remark comentario commentaire commento commenti kommentar komentar
        komentarz opmerking yorum binhluan nhanxet комментари 留言 コメント 感想 댓글 تعليق""",
    "order": """order purchase invoice transaction booking reservation receipt billing pedido commande
        bestellung bestell ordine siparis заказ 订单 购买 注文 購入 주문 구매""",
    "reply": """reply replied replies response responded answer owner developer merchant seller vendor
        host manager management admin respuesta resposta reponse antwort risposta yanit cevap satici
        balasan ответ 回复 卖家 返信 답변""",
    # What it holds.
    "id": "id uid uuid guid identifier asin isbn pid 编号 아이디",
    "uid": "uid",
    "number": "number nr nummer numero code codigo codice kod номер код 番号 번호",
    "handle": "handle slug",
    "sku": "sku barcode ean upc gtin артикул",
    "login": "username login screenname",
    "name": """name nick nickname pseudo display nombre nome nom naam namn navn nazwa imie ad adi adlar
        isim nama ten имя названи 名 名称 名字 姓名 昵称 店名 名前 이름 명 닉네임 اسم""",
    "email": "email mail correo courriel eposta почта 邮箱 メール 이메일",
    "link": "url link uri href permalink",
    "overall": "overall general global gesamt geral generale 总体 综合 総合",
    "rating": """rating rate star satisfaction evaluation evaluacion
        calificacion valoracion puntuacion estrella avaliacao classificacao
        estrela notation etoile bewertung stern valutazione voto stelle beoordeling waardering sterren
        ocena hodnoceni betyg puan yildiz derece bintang penilaian peringkat sao danhgia оценка рейтинг
        звезд 评分 評分 星级 星 打分 评价 評価 평점 별점 تقييم คะแนน""",
    "score": "score grade point mark note nota puntaje punteggio cijfer skor nilai diem балл 分数 点数 점수",
    "recommend": "recommend recommended recommendation recommande liked voted",
    "time": """time date datetime timestamp starttime ts dt at when unix epoch millis ctime fecha data
        datum dato zeit tarih zaman tanggal waktu ngay thoigian дата время 时间 時間 日期 日時 日付
        投稿日 날짜 작성일 일시 등록일 تاريخ วันที่""",
    "month": "month mes mois monat",
    "year": "year ano annee jahr",
    "day": "day dia jour",
    "title": """title headline heading header subject uberschrift titulo titre titel titolo tytul baslik
        judul tieude заголовок 标题 標題 タイトル 제목 타이틀 عنوان titlu rubrik otsikko τίτλος כותרת
        หัวข้อ""",
    "summary": "summary resumen resumo resume",
    "text": """text txt body content message sentence verbatim texto texte testo tekst contenido conteudo
        contenu contenuto inhalt inhoud tresc mensaje mensagem cuerpo metin icerik isi konten teks noidung
        текст 内容 內容 正文 本文 내용 본문 نص""",
    "description": "description desc detail snippet caption quote descripcion descricao beschreibung 描述",
    "pros": "pro pros advantage ventajas avantages vorteile zalety достоинства плюсы 优点 장점",
    "cons": """con cons contra contras disadvantage drawback desventajas inconvenients nachteile wady
        недостатки минусы 缺点 단점""",
    "positive": "positive pos good plus positif positivo positiv gut positiva",
    "negative": "negative neg bad minus negatif negativo negativ schlecht negativa",
    "helpful": """helpful useful upvote votesum thank numerator util utile hilfreich nutzlich faydali
        begenme begeni curtidas полезн лайк 有用 点赞 赞同 参考 いいね 공감 도움 좋아요 추천수 认同
        utili przydatne nuttig 役に立 有帮助""",
    "helpfulness": "helpfulness usefulness",
    "unhelpful": "unhelpful downvote useless",
    "like": "like liked gusta suka thich",
    "dislike": "dislike дизлайк",
    "vote": "vote thumb votos stimmen",
    "up": "up yes oui evet да",
    "down": "down no not non hayir нет",
    "count": "count cnt num n nb # anzahl cantidad jumlah sayisi количество 数 数量 수 건수",
    "total": "total denominator all",
    "status": "status state curated moderation",
    "published": """published publish publication approved validate visible publicacion publicacao publie
        veroffentlicht 发布""",
    "top": "max maximum scale outof best",
    "deleted": "deleted hidden spam",
    "cancelled": "cancelled canceled voided",
    "gifted": "gifted vine incentivized incentivised incentive sponsored",
    "free": "free",
    # What narrows it.
    "my": "my",
    "created": """created creation create posted added submitted submission submit written cree creado
        creacion criado criacao creato erstellt создан 创建 作成""",
    "utc": "utc gmt unix epoch",
    "parent": "parent",
    "page": "page",
    "external": "external",
    "location": "location from address",
    "retrieved": "retrieval retrieved scraped scrape scraping crawl crawled collected fetched extracted 采集",
    "secondary": """updated update modified edited changed last stay stayed visit visited experience
        flown travel trip translated translation clean cleaned processed preprocessed normalized
        lemmatized stemmed english en variant paid modifie modificado actualizado atualizado geandert
        aktualisiert обновлен 更新 修改 수정""",
    # These do not say what a column holds, but only that it is no plain case of a role.
    "vague": "level rank ranking index class sentiment source channel platform word",
    "average": "average avg mean",
    "other": """median max min range aggregate percent ratio weighted price cost amount
        quantity qty age gender sex birth joined since country city region province nationality address
        phone ip language lang locale category type kind tag genre color colour size version device image
        img photo picture avatar video media badge polarity subjectivity predicted prediction cluster
        topic keyword token length len unnamed row start end release released first job role position
        week hour funny cool session group department publisher option variation ingredient feature spec
        latitude longitude precio preco prix preis prezzo fiyat harga цена город 价格 地区 城市 颜色
        키워드""",
    "": """the a an your of on in for to is was has and with de du des del della di da do der die von la
        le el lar ler s node edge attributes fields label value raw full original given line im found
        this people 的 の fk int str oid what which how did does you we our any most""",
}
# RecBole's and MongoDB's types, an API's envelopes, a table's initial, and a form's hint at the scale.
_WRAPPING = (
    r":(token|float)(_seq)?\s*$|\.\$number\w+|^data\.|(?<=\w)_?(?i:details?|info|data|dto)(?=\.)|"
    r"^[a-z]_(?=[a-z]{4})|(?<=[^\W\d])[\W_]*((?i:out.?of).?|[01].?(-|to|_).?|/)(5|10|100)\W*$"
)
# A word ends where the case changes, where a digit follows, or where Latin letters meet an unspaced script.
_BETWEEN_WORDS = (
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d])(?=\d)|"
    r"(?<=[A-Za-z])(?=[^\x00-\u2fff])|(?<=[^\x00-\u2fff])(?=[A-Za-z])"
)
_PASSIVE = ("to", "target", "reviewed", "rated", "reviewee", "receiver", "recipient")
_DEEDS, _DOERS = {"review", "comment", "rating", "order"}, ("者", "人", "자")  # As "-er" does in English.
_SHORTEST_PART, _LONGEST_PART = 4, 16
# In Chinese, Japanese and Korean, two characters are a word already.
_INFLECTION = r"[aeiouy]?[dnrs]?|si|[\u0080-\u2fff]{1,2}|[^\x00-\x7f]"
# The Romance languages and English share these stems, each with its own endings.
_PARTICIPLE_OF_SHOWN = r"(app?rou?[bv]|valid|pubb?lic?)(e[ed]?|a[dt][aeo]?d?)"


def plain(name: str) -> str:
    """Strip a column name of letter case, punctuation and RecBole's ``:type``."""
    return re.sub(r":(token|float)(_seq)?\s*$|[\W_]", "", name.casefold())


def is_question(name: str) -> bool:
    """Tell whether a name is a form's question, whose many words say little about the answers."""
    return name.rstrip().endswith("?") or (len(name.split()) > 4 and "count" not in meanings(name))


@lru_cache(4096)
def meanings(name: str) -> frozenset[str]:
    """Give the meanings of a name's words, with ``UNKNOWN`` among them if any word has none."""
    if re.fullmatch("[A-Za-z]", name):
        return frozenset({UNKNOWN})
    name = re.sub(_WRAPPING, "", name)
    name = re.sub(_BETWEEN_WORDS, " ", name)
    words, found = re.findall(r"(?:[^\W_]|[ั-๎])+|#", folded(name)), set[str]()
    if words[1:] and words[-1] in ("for", "about"):
        words[-1] = "target"
    if words[1:] and words[-1] == "key":
        words[-1] = "id"
    if words[1:] and words[0] in ("reviewed", "rated") and words[-1] in ("id", "name") and "by" not in words:
        words[0] = "target"
    is_counted = "of" in words or (bool(words) and words[-1].endswith("s"))
    is_active = words[:1] == ["from"]
    is_passive = bool(words[1:]) and words[0] in _PASSIVE and "by" not in words
    while words:
        word = words.pop(0)
        if words and word + words[0] in _dictionary():  # As in "e-mail" and "đánh giá".
            word += words.pop(0)
        said = _meanings_of_word(word)
        found |= (UNKNOWN in said and _meanings_of_misspelt(word)) or said
    if "number" in found and "review" in found and is_counted:  # As in "number of reviews".
        found = found - {"number"} | {"count"}
    if "person" in found and is_active:
        found -= {"location"}
    if "person" in found and is_passive:  # The person is the one reviewed.
        found = found - {"person", "review", "rating", UNKNOWN} | {"subject"}
    if "email" in found and "address" in name.casefold():
        return meanings(re.sub("(?i)address", "", name))
    return frozenset(found - {""})


def _meanings_of_word(word: str) -> set[str]:
    known = _dictionary()
    if found := known.get(word) or known.get(word.removesuffix("s")):
        return found
    if re.fullmatch("[a-z]id", word):  # As "mid" is a movie's.
        return {UNKNOWN, "id"}
    if re.fullmatch(_PARTICIPLE_OF_SHOWN, word):
        return {"published"}
    # Known words may run together, and be inflected.
    found, rest, at = set(), "", 0
    while at <= len(word):
        part = _part_at(word, at)
        if not part and at < len(word):
            rest, at = rest + word[at], at + 1
            continue
        if not found and word.isascii() and 0 < len(rest) < 3:
            return {UNKNOWN}  # As in "preview".
        if rest in _DOERS and found and found <= _DEEDS:
            found = {"person"}
        elif rest and not (found and re.fullmatch(_INFLECTION, rest)):
            found |= known.get(rest, {UNKNOWN}) if found else {UNKNOWN}
        found, rest, at = found | known.get(part, set()), "", at + max(1, len(part))
    return found


def _meanings_of_misspelt(word: str) -> set[str]:
    """Forgive a doubled, a missing or a swapped letter in a long word. Other slips make real words."""
    known, inner = _dictionary(), range(1, len(word) - 1)
    if not 5 <= len(word) <= _LONGEST_PART:
        return set()
    mended = [word[:at] + word[at + 1 :] for at in inner if word[at] == word[at - 1]]
    mended += [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in inner]
    mended += [word[:at] + letter + word[at:] for at in inner for letter in {*"aeiou", word[at]}]
    return next((known[each] for each in mended if len(each) > 5 and each in known), set())


def _part_at(word: str, start: int) -> str:
    """Find the longest known word that starts there. Short ones would be found by chance."""
    for end in range(min(len(word), start + _LONGEST_PART), start, -1):
        part = word[start:end]
        is_affix = (part == "id" and end == len(word)) or (part == "num" and not start)
        is_affix |= part == "app" and not start and bool(_part_at(word, end))  # Not "appointment".
        if part in _dictionary() and (len(part) >= _SHORTEST_PART or not part.isascii() or is_affix):
            return part
    return ""


def folded(text: str) -> str:
    """Give the text in lower case, with no accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold().translate(str.maketrans("ıđłø", "idlo")))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


@cache
def _dictionary() -> dict[str, set[str]]:
    known: dict[str, set[str]] = {}
    for meaning, words in VOCABULARY.items():
        for word in folded(words).split():
            known.setdefault(word, set()).add(meaning)
    return known
