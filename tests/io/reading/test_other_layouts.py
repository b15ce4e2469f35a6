"""Made-up reviews under the headers of tables that people have published, read with no options."""

import csv
import io
import re
from datetime import datetime, timedelta

import pytest

from reviewrec.errors import DataError
from reviewrec.io.reading import read_reviews

ROWS = range(24)
STARS = [(5, 4, 1, 5, 3, 2, 5, 4)[n % 8] for n in ROWS]
TIMES = [datetime(2024, 1, 13) + timedelta(days=11 * n) for n in ROWS]
PEOPLE = [
    f"{('Orla', 'Bram', 'Ceri', 'Dov')[n % 4]} {('Venn', 'Tull', 'Mond', 'Pelk', 'Rook')[n % 5]}"
    for n in ROWS
]
PLACES = [("Blue Fig", "Red Oven", "Salt House")[n % 3] for n in ROWS]
FILMS = [
    f"{start} {end}"
    for end in ("Road", "Tide", "Moon", "Inn", "Heist", "Fox")
    for start in ("The Long", "Quiet", "A Paper", "Winter")
]
VERDICTS = ["Sturdy and quiet", "Does the job", "Broke on day two", "Lovely finish", "Cheap", "Lid is loose"]
TEXTS = [f"{VERDICTS[n % 6]}, and I have now had it for {n + 2} weeks at home." for n in ROWS]
CHINESE = [f"{('水壶烧水很快', '外观漂亮', '用了两天就漏水了')[n % 3]}，已经用了{n + 2}天。" for n in ROWS]
# A cell is a format of these values, each of which has one entry for a row.
VALUES = {
    "n": list(ROWS),
    "user": PEOPLE,
    "uid": [9100 + n % 20 for n in ROWS],
    "rare": [n % 23 for n in ROWS],
    "item": PLACES,
    "pid": [701 + n % 3 for n in ROWS],
    "film": FILMS,
    "stars": STARS,
    "word": [("ONE", "TWO", "THREE", "FOUR", "FIVE")[stars - 1] for stars in STARS],
    "other": [(4, 5, 5, 3, 2)[n % 5] for n in ROWS],
    "flag": [int(stars > 3) for stars in STARS],
    "mood": ["positive" if stars > 3 else "negative" for stars in STARS],
    "count": [(0, 0, 3, 0, 12, 1, 0)[n % 7] for n in ROWS],
    "time": TIMES,
    "unix": [(time - datetime(1970, 1, 1)) // timedelta(seconds=1) for time in TIMES],
    "mixed": [time.strftime("%Y-%m-%d" if n % 4 else "%m/%d/%Y") for n, time in enumerate(TIMES)],
    "muddled": [time.strftime(("%d/%m/%Y", "%Y/%m/%d", "%m/%d/%Y")[n % 3]) for n, time in enumerate(TIMES)],
    "polish": [
        ["sty", "lut", "mar", "kwi", "maj", "cze", "lip", "sie", "wrz", "paź", "lis", "gru"][time.month - 1]
        for time in TIMES
    ],
    "some_out_of": [f"{stars}{'' if n % 7 else '/5'}" for n, stars in enumerate(STARS)],
    "run": [PLACES[n // 8] for n in ROWS],
    "job": [("Head Cook", "Night Porter", "Sales Clerk", "Bus Driver")[n % 4] for n in ROWS],
    "earlier": [time - timedelta(days=9) for time in TIMES],
    "later": [time + timedelta(days=4) for time in TIMES],
    "title": [f"{VERDICTS[n % 6]} {'!' * (n // 6)}".strip() for n in ROWS],
    "text": TEXTS,
    "chinese": CHINESE,
    "good": [f"Kind people on floor {n}" for n in ROWS],
    "bad": [f"Long hours in week {n}" for n in ROWS],
    "reply": [f"Thank you for your visit, dear {person}, and do come again very soon." for person in PEOPLE],
}
DAY, MOMENT = "{time:%Y-%m-%d}", "{time:%Y-%m-%dT%H:%M:%S}+00:00"
# Each has a header, its cells, and the columns for user, item, rating, time and text.
LAYOUTS = {
    "game": ("text,label,playtime_hrs,timestamp", "{text}|{flag}|{count}.4|{unix}", "||label|timestamp|text"),
    "courses": (
        "CourseCode,Experience,Improvement,Interesting,Practical,FirstName,LastName,"
        "CourseDescription,CreatedAt",
        "COR{pid}|{text} {text}|{bad}|True|False|Anonymous||In course {pid}, students gain practical skills.|"
        + MOMENT,
        "|CourseCode||CreatedAt|Experience",
    ),
    "maps": ("rate,review", "{stars}|{text}", "||rate||review"),
    "film diary": (
        "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Review,Tags,Watched Date",
        DAY + "|{film}|2019|https://example.com/{n}|{stars}||{text}||{earlier:%Y-%m-%d}",
        "|Name|Rating|Date|Review",
    ),
    "cars": (
        ",Review_Date,Author_Name,Vehicle_Title,Review_Title,Review,Rating",
        "{n}| on {time:%m/%d/%y} 12:10 PM (PDT)|{user} |2014 {item} SUV 4dr (2.0L 4cyl)|{title}|"
        " {text}|{stars}",
        "Author_Name|Vehicle_Title|Rating|Review_Date|Review",
    ),
    "wines": (
        "wine,winery,category,designation,varietal,appellation,reviewer,review,rating,price,alcohol",
        "{film} 2015|{item}|Red Wine||Merlot|Hills, France|{user}|{text}|9{stars}|4{n}|13.5",
        "reviewer|wine|rating||review",
    ),
    "restaurants": (
        "restaurant_id,reviewer,review,rating,time,pictures",
        "{pid}|{user}|{text}|{stars}|" + DAY + "|{count}",
        "reviewer|restaurant_id|rating|time|review",
    ),
    "branches": (
        "review_id,source,entity,rating,review_text,review_date,language",
        "r-{n}|google_business|{item}|{stars}|{text}|" + DAY + "|en",
        "|entity|rating|review_date|review_text",
    ),
    "scraped maps": (
        "restaurant,reviewer_name,reviewer_local_guide,reviewer_reviews_count,reviewer_photos_count,rating,"
        "review_text,review_date,owner_response,review_photos_count,scraped_at,source",
        "{item}|{user}|True|12{n}|{count}|{stars}|{text}|{other} months ago|{reply}|{count}|"
        "2025-01-09T10:00:00|Google",
        "reviewer_name|restaurant|rating|review_date|review_text",
    ),
    "guest book": (
        "review_name,review_email,review_text,review_date,review_img",
        "{user}|p{uid}@example.com|{text}|" + DAY + "|upload/{n}.png",
        "review_email|||review_date|review_text",
    ),
    "monitor": (
        "id,platform,rating,reviewer_name,review_text,review_date,review_date_raw,has_owner_reply,sentiment,"
        "sentiment_score,category,priority,summary,suggested_action,collected_at,business_name",
        "{n}|google|{stars}|{user}|{text}|"
        + DAY
        + "|{other} weeks ago|false|{mood}|0.{other}|food|{other}|{title}|"
        "{reply}|2025-01-09T10:00:00|{item}",
        "reviewer_name|business_name|rating|review_date|review_text",
    ),
    "chinese shop": (
        "商品ID,用户ID,评论内容,购买时间,点赞数,回复数,打分,评论时间,型号",
        "{pid}|{uid}|{chinese}|{earlier}|{count}|0|{stars}|{time}|红色",
        "用户ID|商品ID|打分|评论时间|评论内容",
    ),
    "german shop in chinese": (
        ",ASIN,赞同数量,评论日期,评论人名,评论内容,评论标题,包装颜色,包装大小,星级,链接",
        "{n}|B00TEST{pid}|{count}|Rezension aus Deutschland vom {time.day}. März 2024|{user}|"
        "{text}|{title}|Rot|1 l|"
        "{stars},0 von 5 Sternen|https://example.com/{n}",
        "评论人名|ASIN|星级|评论日期|评论内容",
    ),
    "no year": ("DATE;SKU;RATING;TEXT", "{time:%d.%m}|RV-{pid}|{stars}|{text}", "|SKU|RATING||TEXT"),
    "korean theatre": (
        "공연 제목,관람일,별점,한줄평,닉네임,배우 연기",
        "{item}|" + DAY + "|{stars}|정말 재미있게 잘 봤어요 {n}|{user}|",
        "닉네임|공연 제목|별점|관람일|한줄평",
    ),
    "pans": (
        "Customer Name and Age;Feedback Date;Overall for product;Product quality;Value for money;Ease of use;"
        "Feedback Text;Product/Service Category",
        "{user}35–44v{n}|{time.day}.{time.month}.2024|Arvosana {stars}/5|100.00|80.00|80.00|{text}|"
        "Hard pan 26 cm",
        "||Overall for product|Feedback Date|Feedback Text",
    ),
    "employers": (
        "CompanyID,StudentID,CompanyName,Pros,Cons,Descriptions,Rating,EmployeeStatus,Status,"
        "Helpful,CEOApproval,"
        "JobType,Recommended,JobTitle,Headline,DatePosted,Response,Favorite",
        "{pid}|{uid}|{item}|{good}|{bad}|{text}|{stars}|Former|Approved|{count}|1|Intern|{flag}|Cook|{title}|"
        + DAY
        + "|{reply}|0",
        "StudentID|CompanyID|Rating|DatePosted|Descriptions",
    ),
    "companies": (
        "id,company_id,rating,title,pros,cons,status,employer_response,responded_at,created_at,published_at",
        "{n}|{pid}|{stars}|{title}|{good}|{bad}|published|{reply}|{later}|{time}|{later}",
        "|company_id|rating|created_at|",
    ),
    "services": (
        "RateId,Stars,Comment,service,RateDate,Email,OrderID",
        "{n}|{stars}|{text}|{item}|{time}|p{uid}@example.com|5{n}",
        "Email|service|Stars|RateDate|Comment",
    ),
    "skills": (
        "id,skill_id,rater,stars,comment,created_at",
        "rat_{n}|sk_{pid}|0x{uid}ab|{stars}|{text}|{unix}000",
        "rater|skill_id|stars|created_at|comment",
    ),
    "grocer": (
        "review_id,review_title,review_body,ratings,rating_helpful,review_date,user_user_id,"
        "product_product_id",
        "R{n}|{title}|{text}|{word}|{count}|{time.year}-{time.month}-{time.day}|U{uid}|P{pid}",
        "user_user_id|product_product_id|ratings|review_date|review_body",
    ),
    "import template": (
        "product_id,product_title,rating,customer_name,customer_email,review_title,review_body,"
        "images,is_verified",
        "p-{pid}|{item}|{stars}|{user}|p{uid}@example.com|{title}|{text}|https://example.com/{n}.png|true",
        "customer_email|product_id|rating||review_body",
    ),
    "one product": (
        "product_colour,review_title,review_body,review_date,rating",
        "Colour: Red|{stars}.0 out of 5 stars\n{title}|{text}|Reviewed in India on {time:%d %B %Y}|"
        "{stars}.0 out of 5 stars",
        "||rating|review_date|review_body",
    ),
    "shows": (
        "Id,ShowName,Reviewer,Review,Rating,ImageFile",
        "{n}|{item}|{user}|{text}|{stars}|{n}.png",
        "Reviewer|ShowName|Rating||Review",
    ),
    "experiences": (
        "id,user_id,product_id,rating,pros,cons,would_buy_again,image_url,created_at",
        "{n}|{uid}|{pid}|{stars}|{good}|{bad}|true||" + MOMENT,
        "user_id|product_id|rating|created_at|",
    ),
    "books": (
        "book_name,guest_name,review,rating,dates",
        "{film}|{user}|{text}|{stars}|" + DAY,
        "guest_name|book_name|rating|dates|review",
    ),
    "day and month": ("Review,Rating,Date", "{text}|{stars}|{time.day}-May", "||Rating||Review"),
    "banks": (
        "review,rating,date,bank,source",
        "{text}|{stars}|" + DAY + "|{item}|Google Play",
        "|bank|rating|date|review",
    ),
    "cafe": (
        "imgUser,userName,imgReview,review,rating,date,time",
        "https://example.com/{uid}.png|{user}||{text}|{stars}.0|{time:%d/%m/%Y}|14:0{other}",
        "userName||rating|date|review",
    ),
    "app": (
        "title,review,rating,date,app_version,reviewer",
        "{title}|{text}|{stars}|" + DAY + "|2.1.{other}|user{uid}",
        "reviewer||rating|date|review",
    ),
    "priced": (
        "id,product,review,rating,date,category,price,quantity",
        "{n}|{item}|{text}|{stars}|" + DAY + "|Home|{pid}.5|{other}",
        "|product|rating|date|review",
    ),
    "merged with the catalogue": (
        "Unnamed: 0,reviewerID,asin,reviewerName,helpful,reviewText,overall,summary,unixReviewTime,"
        "reviewTime,"
        "metadataid,imurl,title,description,price,brand,positive_helpful,negative_helpful",
        "{n}|A{uid}|B{pid}|{user}|[0, 1]|{text}|{stars}|{title}|{unix}|{time:%m %d, %Y}|{pid}|"
        "https://example.com|"
        "{item}|The {item} is made of fine steel and lasts long.|9.5|Acme|0|1",
        "reviewerID|asin|overall|unixReviewTime|reviewText",
    ),
    "up and down": (
        "Reviewer Name,Reviewer Rating,Review Title,Review Text,Place of Review,Date of Review,"
        "Up Votes,Down Votes",
        "{user}|{stars}|{title}|{text}READ MORE|Certified Buyer, Town {other}|{time:%b, %Y}|{count}|0",
        "Reviewer Name||Reviewer Rating|Date of Review|Review Text",
    ),
    "scored": (
        "Review ID,Text,Language,Negative,Neutral,Positive",
        "{n}|{text}|en|0.1{n}|0.2|0.6{n}",
        "||||Text",
    ),
    "replied": (
        "reviewer_name,review_time,review,rating,reply,reply_text,review_link",
        "{user}|{other} weeks ago|{text}|{stars}|Yes|{reply}|https://example.com/{n}",
        "reviewer_name||rating||review",
    ),
    "sentences": (
        "review_id,sentence_id,sentence,amr",
        "{pid}|{n}|{text}|(b / break :arg0 (l / lid{n}))",
        "||||sentence",
    ),
    "printers": (
        "Review_Date,Review_Rating,People_Find_Helpful,Review_Content,Review_Title,Review_Name,"
        "Syndicated_Source,Verified_Purchase_Flag,Seeding_Flag,Review_Model",
        DAY + "|{stars}|{count}|{text}|{title}|{user}||Verified||{item} {pid}",
        "Review_Name|Review_Model|Review_Rating|Review_Date|Review_Content",
    ),
    "compared": (
        "review_date,review_content,review_score,sentiment,sentiment_score,score_difference",
        DAY + "|{text}|{stars}|{mood}|{other}|1",
        "||review_score|review_date|review_content",
    ),
    "cosmetics": (
        "product_name,review_content,review_date,review_star,review_writer",
        "{item}|{text}|{time:%Y.%m.%d}|5점만점에 {stars}점|{user}",
        "review_writer|product_name|review_star|review_date|review_content",
    ),
    "widget": (
        "review_content,review_score,date,product_id,display_name,email,order_id,media",
        "{text}|{stars}|" + DAY + "|{pid}|{user}|||",
        "display_name|product_id|review_score|date|review_content",
    ),
    "form": (
        "review_email,review_content,review_by,review_ratings,review_for",
        "p{uid}@example.com|{text}|{user}|{stars}|{item}",
        "review_email|review_for|review_ratings||review_content",
    ),
    "unrated": (
        "user_id,product_id,review_content,review_created_at",
        "{uid}|{pid}|{text}|{time}",
        "user_id|product_id||review_created_at|review_content",
    ),
    "with the product's rating": (
        "product_asin,product_name,product_price,product_global_rating,review_amazonid,review_user,"
        "review_rating,review_title,review_date,review_verified,review_foreign,review_content,"
        "review_helpful_vote",
        "B{pid}|{item}|9.5|4.5|R{n}|{user}|{stars}|{title}|" + DAY + "|True|False|{text}|{count}",
        "review_user|product_asin|review_rating|review_date|review_content",
    ),
    "lodgings": (
        "auteur_id,logement_id,note,commentaire,verifie",
        "{uid}|{pid}|{stars}|{text}|1",
        "auteur_id|logement_id|note||commentaire",
    ),
    "salon": (
        "Client,Employé,Note,Commentaire,Date",
        "{user}|{item}|{stars}|{text}|{time:%d/%m/%Y}",
        "Client|Employé|Note|Date|Commentaire",
    ),
    "french shop": (
        "publie,note,commentaire,utilisateur,achat_verifie,content_type,object_id,cree_le,modifie_le",
        "1|{stars}|{text}|{uid}|1|7|{pid}|{time}|{later}",
        "utilisateur|object_id|note|cree_le|commentaire",
    ),
    "drivers": (
        "id,numero_evaluation,note,commentaire,chauffeur_id,voyage_id,created_at",
        "{n}|EV-{n}|{stars}|{text}|{pid}|5{n}|{time}",
        "|chauffeur_id|note|created_at|commentaire",
    ),
    "korean films": (
        "번호,영화명,평점,리뷰,작성자아이디,작성일",
        "1{n}|{item}|{stars}|정말 재미있게 잘 봤어요 {n}|ab{other}c****|{time:%Y.%m.%d}",
        "작성자아이디|영화명|평점|작성일|리뷰",
    ),
    "korean shop": (
        "ID,고객명,평점,리뷰,날짜",
        "{n}|{user}|{stars}|품질이 매우 좋습니다 {n}|" + DAY,
        "고객명||평점|날짜|리뷰",
    ),
    "labelled": (
        "review_id,user_name,rating,text,date,sentiment",
        "{n}|{user}|{stars}|{text}|" + DAY + "|{mood}",
        "user_name||rating|date|text",
    ),
    "lecturers": (
        "Person_ID,Person_Name,Rating,Review_Text",
        "{pid}|{item}|{stars}|{text}",
        "|Person_ID|Rating||Review_Text",
    ),
    "whiskies": (
        "Timestamp,,Reviewer Username,Link To reddit Review,Rating,Region,Price,Date",
        "{time.month}/{time.day}/{time.year} 10:03:18|{item} 12|user{uid}|http://example.com/r/{n}|8{stars}|"
        "Hills|$3{other}|{time:%m/%d/%y}",
        "Reviewer Username|(2)|Rating|Timestamp|",
    ),
    "bookings": (
        "ReviewID,BookingID,Rating,Comment,ReviewDate",
        "{n}|{uid}|{stars}|{text}|" + DAY,
        "||Rating|ReviewDate|Comment",
    ),
    "brands": (
        "Timestamp,Category,Brand,Product,Rating,Recommended,Comment,Status",
        "{time:%Y-%m-%dT%H:%M:%S}Z|Kitchen|Make{pid}|{item}|{stars}|Yes|{text}|Approved",
        "|Product|Rating|Timestamp|Comment",
    ),
    "guest house": (
        "hotel_name,user,rating,comment",
        "{item}|{user}|{stars}|phòng sạch {n}",
        "user|hotel_name|rating||comment",
    ),
    "hash signs": ("", "{item}#{time:%d.%m.%Y}#{text}", "|1||2|3"),
    "clothes": (
        "product_title,username,rating,comment,created_at",
        "{film}|user_{uid}|{stars}|{text}|" + DAY,
        "username|product_title|rating|created_at|comment",
    ),
    "night market": ("restaurant_name,review_text", "小店{pid}|{chinese}", "|restaurant_name|||review_text"),
    "shop apps": (
        "review_id,app_id,rating,posted_at,has_developer_reply,helpful_count",
        "{n}|{pid}|{stars}|{mixed}|No|{count}",
        "|app_id|rating|posted_at|",
    ),
    "computer parts": (
        "product_id,product_link,username,review",
        "{item}|https://example.com/dp/B0{pid}?th=1|{user}|{text}",
        "username|product_id|||review",
    ),
    "coffee shop": (
        "id,order_id,rating,review,author_name",
        "{n}|1{n}|{stars}|Чай остыл за {n} минут.|{user}",
        "author_name||rating||review",
    ),
    "snack bar": (
        "id,date,product,channel,rating,text,reviewer_segment,customer_id",
        "R0{n}|" + DAY + "|bar|web|{stars}|{text}|group_{other}|C{uid}",
        "customer_id|product|rating|date|text",
    ),
    "satisfaction": (
        "Review_ID;Customer_ID;Date_avis;Product_Category;Rating;Review_Text;Sentiment;Response_Time;"
        "Resolution_Status;Return_Request",
        "{n}|{uid}|{time:%d/%m/%Y}|{item}|{stars}|{text}|{mood}|{count}|En attente|Oui",
        "Customer_ID||Rating|Date_avis|Review_Text",
    ),
    "serum": (
        "レビューID,購入日,評価,タイトル,本文,年代,リピート回数",
        "R0{n}|{earlier:%Y-%m-%d}|{stars}|良い品{n}|届いてから{n}日ほど使いました。香りが好きです。|{other}0代|{other}",
        "||評価||本文",
    ),
    "skis": (
        "PRODUCT,DATE,SUMMARY,SENTIMENT_SCORE,Order ID",
        "{item}|" + DAY + "|{text} {text}|-0.{other}1{n}|20{n}",
        "|PRODUCT||DATE|SUMMARY",
    ),
    "deliveries": (
        "review_id,order_id,customer_id,restaurant_id,restaurant_name,cuisine_type,review_text,rating,"
        "review_date",
        "{n}|40{n}|{uid}|{pid}|{item}|Thai|{text}|{stars}|" + DAY,
        "customer_id|restaurant_id|rating|review_date|review_text",
    ),
    "car dealer": (
        "review_id,order_id,customer_id,review_date,rating,review_text,source",
        "REV{n}|ORD{n}|C{uid}|" + DAY + "|{some_out_of}|{text}|Website",
        "customer_id||rating|review_date|review_text",
    ),
    "game shop": (
        "index,url,name,brand,sku,reviewer_name,review_title,review_description,recommended_review,"
        "verifed_purchaser,helpful_count,not_helpful_count,reviewed_at,images,rating,average_rating,"
        "reviews_count,reviews_link,comment_id,uniq_id,scraped_at",
        "{n}|https://example.com/{pid}.html|{item}|Acme|{pid}|{user}|{title}|{text}|yes: I recommend it||"
        "{count}|0|{other} months ago||{stars}.0|4.27|363|https://example.com/r?{pid}|229{n}|d7-{n}|"
        "16/01/2025 16:17:56",
        "reviewer_name|sku|rating|reviewed_at|review_description",
    ),
    "professors": (
        "professor,course,review,rating,expected_grade,created",
        "{item}|CS{pid}{flag}|{text}|{stars}|B-|{time:%Y-%m-%dT%H:%M:%S}.884947Z",
        "|professor|rating|created|review",
    ),
    "bank branch": (
        "author,rating,date,review",
        "{user}|{stars} stars|{other} years ago|{text}",
        "author||rating||review",
    ),
    "mattresses": ("text,name,date", "{text}|model{pid}|{time:%d} {polish}, 2024", "|name||date|text"),
    "teachers": (
        "id,estudiante_id,docente_id,comentario,puntaje,sentimiento",
        "{n}|{uid}|{count}|{text}|{stars}|{mood}",
        "estudiante_id|docente_id|puntaje||comentario",
    ),
    "testimonials": (
        "nombre,rol,calificacion,comentario",
        "{user}|{job}|{stars}|{text}",
        "nombre||calificacion||comentario",
    ),
    "crawled in turn": (
        "评论内容,评分,车型,正负面",
        "{chinese}|{stars}|{run}|{mood}",
        "|车型|评分||评论内容",
    ),
    "finnish": (
        "Tuote;Nimimerkki;Arvosana;Arvostelu",
        "{item}|{user}|{stars}|{text}",
        "Nimimerkki|Tuote|Arvosana||Arvostelu",
    ),
    "options": ("상품옵션,평점,리뷰", "색상: {item}|{stars}|{text}", "||평점||리뷰"),
    "books' authors": ("book,author,rating", "{item}|Writer {pid}|{stars}", "|book|rating||"),
    "my library": (
        "Book Id,Title,Author,My Rating,Average Rating,My Review",
        "9{n}|{film}|{user}|{stars}|4.{other}1|{text}",
        "|Book Id|My Rating||My Review",
    ),
    "liked and disliked": (
        "hotelId,roomInfo,rating,textParts.Liked,textParts.Disliked",
        "{pid}|Double room with a view of {item}|{stars}|{good}|{bad}",
        "|hotelId|rating||",
    ),
    "short years": ("작성일,평점,리뷰", "{time:%y.%m.%d}.|{stars}|{text}", "||평점|작성일|리뷰"),
    "shops as authors": (
        "Store,Location,Rate,Time,Review,Application Name",
        "{user} Goods|Peru|{stars}|Edited {time:%B %d, %Y}|{text}|{run}",
        "Store|Application Name|Rate|Time|Review",
    ),
    "numbered rows": (
        "id,name,brand,reviews.doRecommend,reviews.rating,reviews.text,reviews.title",
        "{n}|Wonder 13 Running Shoes|Acme|True|{stars}.0|{text} Read more|{other}.0 out of 5 stars\n{title}",
        "|name|reviews.rating||reviews.text",
    ),
    "viewers": (
        "viewer_id,movie_id,rating,review_date,sentiment_score",
        "V00{rare}|M0{pid}|{stars}|" + DAY + "|0.{stars}2{n}",
        "viewer_id|movie_id|rating|review_date|",
    ),
    "submissions": (
        "id,reviewerId,submissionId,rating,comment",
        "rev-{n}|user-{uid}|sub-{pid}|{stars}|{text}",
        "reviewerId|submissionId|rating||comment",
    ),
    "chefs": (
        "id,date,name,short_description,chef",
        "{n}|{time:%b %d, %Y}|{user}|{text}|{film}",
        "name|chef||date|short_description",
    ),
    "cafes": (
        "id,brand_id,source,rating,text,customer_id,review_date,response_text,responded_at,internal_notes",
        "rv-{n}|demo-{run}|google|{stars}|{text}|c{uid}|" + DAY + "|{reply}|{later}|{bad}",
        "customer_id|brand_id|rating|review_date|text",
    ),
    "ice creams": ("brand,author,stars,text", "{run}|{user}|{stars}|{text}", "author|brand|stars||text"),
    "survey": (
        "Timestamp,Email Address,How likely are you to recommend us?,Tell us about your experience",
        "{time}|p{uid}@example.com|{stars}|{text}",
        "Email Address||How likely are you to recommend us?|Timestamp|Tell us about your experience",
    ),
    "vague names": (
        "user_id,item_id,satisfaction_level,words,day",
        "{uid}|{pid}|{stars}|{text}|" + DAY,
        "user_id|item_id|satisfaction_level|day|words",
    ),
    "the customer's everything": (
        "Customer name,Customer rating,Customer review date,Customer review",
        "{user}|{stars}|" + DAY + "|{text}",
        "Customer name||Customer rating|Customer review date|Customer review",
    ),
    "prefixes": (
        "fk_user,r_product,rating.$numberInt,data.attributes.date,str_comment",
        "{uid}|{pid}|{stars}|" + DAY + "|{text}",
        "fk_user|r_product|rating.$numberInt|data.attributes.date|str_comment",
    ),
    "news format": ("Class Index,Title,Description", "{stars}|{title}|{text}", "||Class Index||Description"),
    "in parts": (
        "first_name,last_name,rating,year,month,day",
        "A{uid}|B{n}|{stars}|{time:%Y}|{time:%m}|{time:%d}",
        "full_name||rating|year-month-day|",
    ),
    "records in cells": (
        "author,rating,text",
        """{{'name': '{user}', 'id': {uid}}}|{{"value": {stars}, "max": 5}}|{text}""",
        "author.id||rating.value||text",
    ),
    "visits": ("review_id,visit_id,review", "{n}|37{n}|{text}", "||||review"),
    "candles": (
        ",product_title,asin,author,review,rating,date,url",
        "{n}|{item}|B000{pid}|{user}|{text}|{stars}.0|{time:%B %d, %Y}|https://example.com/s?k=candles",
        "author|asin|rating|date|review",
    ),
}


def content_of(header, cells):
    content = io.StringIO()
    rows = ([cell.format(**{k: v[n] for k, v in VALUES.items()}) for cell in cells.split("|")] for n in ROWS)
    csv.writer(content, delimiter=";" if ";" in header else ",").writerows(rows)
    return header + "\n" * bool(header) + content.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, save):
    header, cells, expected = LAYOUTS[layout]
    reviews = read_reviews(save(content_of(header, cells)))
    found, frame = reviews.account.files[0].columns, reviews.frame
    assert "|".join(found.get(role, "") for role in ("user", "item", "rating", "time", "text")) == expected
    assert len(reviews) == len(ROWS)
    has_text = "text" in found or "{good}" in cells
    assert not frame["text"].str.contains("Thank you|Read more|^$" if has_text else ".").any()
    if "rating" in found:
        assert (frame["rating"] % 10).to_list() == (VALUES["flag"] if found["rating"] == "label" else STARS)
    if "time" in found and re.search(r"{time:[^}]*%d|{time}|{unix}|{mixed}", cells):
        assert frame["time"].dt.date().to_list() == [time.date() for time in TIMES]
    assert frame["time"].count() == (len(ROWS) if "time" in found else 0)
    assert frame["text"].str.contains("Pros: .*\nCons: ").all() == ("{good}" in cells)


def test_dates_in_both_orders_are_refused(save):
    header = "review_id,product_id,customer_id,rating,review_text,review_date"
    with pytest.raises(DataError, match="mixes day-first dates"):
        read_reviews(save(content_of(header, "{n}|{pid}|{uid}|{stars}|{text}|{muddled}")))


@pytest.mark.parametrize(
    ("header", "cells", "said"),
    [
        ("restaurant,dish,rating", "{item}|{film}|{stars}", "--column item=dish"),
        ("professor,course,rating", "{item}|CS{pid}{flag}|{stars}", "--column item=course"),
        ("product,model name,rating", "{item}|X{pid}{other}|{stars}", "--column 'item=model name'"),
        ("Place,rating", "Town {other}|{stars}", "Chosen by content: item=Place"),
        ("Location Name,rating", "Town {other}|{stars}", "The item is taken from 'Location Name'"),
        ("barber,rating", "{item}|{stars}", "Chosen by content: item=barber"),
        ("rating,barber", "{stars}|{item}", "If a column does name the item, use --column item=barber"),
        ("customer,employee,rating", "{user}|{item}|{stars}", "--column user=employee"),
        ("item,food_rating", "{item}|{stars}", "The rating is taken from 'food_rating'"),
        ("item,score,stars", "{item}|{other}|{stars}", "--column rating=score"),
        ("rating,signup_start", "{stars}|" + DAY, "If a column does hold the time, use --column time=signup"),
        ("rating,answer", "{stars}|{text}", "If a column does hold the text, use --column text=answer"),
        ("item,text,size", "{item}|{text}|{stars}", "--column rating=size"),
        ("item,rating,diner_id", "{item}|{stars}|D{n}", "--column user=diner_id"),
        ("rating,title,description", "{stars}|{film}|{text}", "Chosen by content: item=title"),
        ("rating,stay_date", "{stars}|" + DAY, "The time is taken from 'stay_date'"),
    ],
)
def test_a_role_that_may_be_wrong_is_said(header, cells, said, save):
    assert said in " ".join(read_reviews(save(content_of(header, cells))).account.files[0].remarks)


@pytest.mark.parametrize("layout", ["deliveries", "candles", "brands", "merged with the catalogue"])
def test_plain_names_need_no_remark(layout, save):
    assert read_reviews(save(content_of(*LAYOUTS[layout][:2]))).account.files[0].remarks == []
