"""The words by which exports name their columns and values, in the commoner languages."""

from fraudsieve.tables.names import vocabulary

TRANSACTION = vocabulary("""
    transaction transactions trans transact txn tx trx tran trn payment purchase order charge event
    transfer operation op sale psp paiement zahlung transaktion buchung buchungs umsatz transaccion
    operacion transacao pago pagamento transazione operazione transactie achat commande операции
    транзакции 交易 取引
""")
IDENTIFYING = vocabulary("""
    id ids uuid guid key no nr num number numero nummer ref reference referenz referencia hash token
    fingerprint identifier identifiant kennung n номер 号 编号
""")
FILLERS = vocabulary("is has was of de du d la le des der del da do di the at on in est ist es utc")
ROW_NUMBER = vocabulary(
    "unnamed index idx row line rownum rowid sno sr sl serial ligne zeile level"
)

LABEL = vocabulary("""
    fraud isfraud frauds fraudulent fraude frauduleux fraudulento frode betrug label labels class
    classe klasse target chargeback cbk anomaly laundering etiquette etiqueta мошенничество 欺诈
""")
LABEL_FILLERS = FILLERS | TRANSACTION | vocabulary("flag result indicator ind found confirmed")
LABEL_NEWS = LABEL | vocabulary("dispute disputed labelled labeled verdict")

TIME = vocabulary("""
    time timestamp datetime date dt ts step epoch unix unixtime tick created creation heure
    horodatage datum zeit zeitpunkt zeitstempel uhrzeit buchungstag buchungsdatum fecha hora data
    tijd ora дата время 时间 日期 日時 日付 start local occurred seconds ms tm hhmmss hhmm
""")
TIME_MARKS = TIME - vocabulary("start local data creation seconds ms")
COUNTERS = vocabulary("step tick dt ts epoch unix seconds ms")
DATE = vocabulary("date datetime datum fecha data buchungstag дата 日期 日付")
OTHER_TIME = vocabulary("""
    dob birth birthday birthdate born naissance geburtsdatum nacimiento nascimento signup sign
    registration registered joined opened open opening previous prev prior last first expiry
    expires expiration exp since account customer user member card issued login
""")
LATER_TIME = vocabulary("""
    updated modified settled settlement value valeur valuta valutadatum wertstellung posted posting
    available due refunded captured end delivery shipped export exported payout
""")
DATE_PARTS = tuple(
    map(
        vocabulary,
        ("year annee jahr ano anno", "month mois monat mes mese", "day jour tag dia giorno"),
    )
)
CLOCK_PARTS = tuple(
    map(vocabulary, ("hour heure stunde hora", "minute minuto", "second seconde sekunde"))
)
ZONE = vocabulary("timezone tz zone zeitzone fuseau")

AMOUNTS = (
    vocabulary("""
        amount amt amnt montant betrag importe monto importo bedrag kwota belopp belob tutar сумма
        金额 金額 금액 quantia
    """),
    vocabulary("gross brutto brut bruto total value valor umsatz sum somme summe paid spend"),
    vocabulary("price prix preis precio cost debit soll withdrawal withdrawals cargo net netto"),
)
DEBIT = vocabulary("""
    debit debits dr withdrawal withdrawals withdrawn out outflow soll belastung ausgang cargo debe
    debito dare af дебет расход 支出
""")
CREDIT = vocabulary("""
    credit credits cr deposit deposits in inflow haben gutschrift eingang abono haber credito avere
    bij кредит приход 收入
""")
OTHER_AMOUNT = vocabulary("""
    avg average mean median std max min fee fees tax vat balance solde saldo refund refunded prev
    previous last old new limit ratio count num number discount shipping daily monthly lifetime
    score per rate items transactions orders days frais gebuhr
""")
CURRENCY = vocabulary(
    "currency ccy curr cur devise wahrung waehrung moneda moeda divisa валюта 币种"
)

RESPONSE = vocabulary("response resp rc")
STATUS = RESPONSE | vocabulary("status state statut etat estado stato result outcome статус 状态")
STATE = vocabulary("state estado stato")
"""A status, or else a place."""
SUCCESS_FLAG = vocabulary("success successful succeeded approved authorized authorised captured")
SUCCESS = SUCCESS_FLAG | vocabulary("""
    completed complete paid settled accepted pending processing refunded reversed accepte
    reussi erfolgreich aprobado aprovado
""")
STATUS_FILLERS = vocabulary("""
    auth authorization authorisation code cd flag type acquirer issuer gateway processor
""")
FAILURE = vocabulary("""
    fail failed failure declined decline denied refused rejected reject error cancelled canceled
    blocked expired timeout unsuccessful insufficient aborted echec echoue refuse rejete annule
    abgelehnt fehlgeschlagen storniert fehler rechazado rechazada fallido fallida recusado negado
    falhou cancelado rifiutato fallito mislukt geweigerd отказ ошибка 失败
""")
AFTERMATH = vocabulary("fraud fraude betrug chargeback cbk dispute disputed refunded")
AFTERMATH_FILLERS = (
    LABEL_FILLERS
    | STATUS
    | AMOUNTS[0]
    | vocabulary("reason code type category date id evidence due fee reported motif montant grund")
)
"""Together these name what follows a transaction, such as `Dispute Reason`."""
AMENDED = vocabulary("updated modified settled settlement captured export exported payout")
"""These name a time after the decision."""
COUNTERPARTY = vocabulary("counterparty contrepartie gegenkonto contraparte")

SENDER = vocabulary("""
    sender sending source src orig origin originator from payer debtor remitter emetteur expediteur
    payeur absender auftraggeber origen ordenante remitente origem pagador mittente отправитель
    zahlungspflichtiger
""")
RECEIVER = vocabulary("""
    receiver receiving recipient target dest destination dst to payee beneficiary creditor
    beneficiaire destinataire empfanger empfaenger zahlungsempfanger begunstigter destino
    destinatario beneficiario получатель
""")
THINGS = (
    vocabulary("""
        customer cust client user userid customerid shopper buyer member cardholder holder consumer
        subscriber kunde kunden cliente usuario utilisateur klant клиент клиента 客户 用户
    """),
    vocabulary("""
        account acct acc accountid wallet iban compte konto auftragskonto cuenta conta conto
        rekening счет счета 账户 账号
    """),
    vocabulary("card cc pan creditcard carte karte karten tarjeta cartao carta карта карты 卡"),
    vocabulary("""
        merchant terminal seller vendor shop store counterparty agent atm pos commercant marchand
        handler haendler comercio estabelecimento esercente 商户
    """),
    vocabulary("device deviceid imei appareil gerat gerate dispositivo 设备"),
    vocabulary("email mail phone mobile msisdn ip telephone telefon telefono"),
    vocabulary(
        "address addr adresse location city ville ort stadt ciudad lieu zip zipcode postcode"
    ),
)
"""What a key may name, from the most like a customer to the least."""
THING_FILLERS = (
    IDENTIFYING
    | FILLERS
    | SENDER
    | RECEIVER
    | vocabulary("name nom nombre code credit debit bank e billing shipping masked hashed info")
)
CODES = vocabulary("mcc zip zipcode postcode postal plz bin code cd type category country")

NAME_WORDS = frozenset().union(
    TRANSACTION, IDENTIFYING, LABEL, TIME, OTHER_TIME, LATER_TIME, OTHER_AMOUNT, CURRENCY, STATUS,
    ROW_NUMBER, ZONE, THING_FILLERS, CODES, *AMOUNTS, *THINGS,
)  # fmt: skip
"""The words into which a name written without gaps, such as Kundennummer, may be split."""

NO = vocabulary("0 false f no n non nein nao nee nej nie ne ei falsch faux falso нет 否 hayır")
YES = vocabulary(
    "1 true t yes y oui ja j si sim tak ano o wahr vrai verdadero verdadeiro да 是 evet"
)
NEGATIONS = vocabulary("no not non nicht kein keine pas sin nao sem geen не")
NORMAL = vocabulary("""
    normal normale legit legitimate legitime legitim legitimo legitima legittima genuine good ok
    okay valid clean benign safe none negative licit honest nonfraud notfraud nofraud approved
    regular authentic sain unauffallig echt gut bon bueno нормально норма 正常 정상
""")
LEVELS = (
    vocabulary("low faible bas niedrig gering bajo baixo basso laag низкий 低"),
    vocabulary("""
        suspicious suspect suspected moderate medium mid elevated review possible moyen modere
        mittel verdachtig verdacht sospechoso suspeito sospetto medio moderado средний 中 可疑
    """),
    vocabulary("high highest eleve haut hoch alto hoog высокий 高"),
    vocabulary("""
        fraud fraudulent fraude frauduleux frauduleuse fraudulento fraudulenta frode betrug
        betrugerisch bad illicit malicious positive anomaly abnormal attack chargeback critical
        severe мошенничество 欺诈 不正 사기
    """),
)
"""Words for rising risk. A class with none of them is a kind of attack."""
UNKNOWN = vocabulary("""
    unknown unlabelled unlabeled pending undetermined tbd na ? inconnu unbekannt desconocido
""")
