"""Tell by their names which attributes are the brand, the category, the price and so on."""

from typing import Literal

import polars as pl

from reviewrec.data.attributes import words_of

Role = Literal["brand", "category", "price", "parent", "sold_out", "in_stock", "backorder", "bookkeeping"]

_NAMES: dict[Role, str] = {
    "brand": """brand brand_name brands product_brand product_brand_name item_brand vendor vendor_name
        product_vendor manufacturer manufacturer_name maker store publisher studio brand_id""",
    "category": "type product_type google_product_category department collection class class_name kind",
    "price": "price price_usd price_eur price_gbp variant_price regular_price list_price unit_price",
    "parent": """parent parent_id parent_sku parent_asin parent_item parent_item_id parent_product
        parent_product_id item_group_id product_group_id group_id family family_id variant_of style_id
        master_id master_sku product_id handle product_handle""",
    "sold_out": """out_of_stock is_out_of_stock sold_out is_sold_out discontinued is_discontinued unavailable
        archived is_archived deleted is_deleted delisted""",
    "in_stock": """in_stock is_in_stock stock stock_quantity stock_qty stock_level stock_status inventory
        inventory_quantity inventory_qty variant_inventory_qty qty quantity available is_available
        available_for_sale availability status product_status published is_published active is_active
        enabled""",
    "backorder": "inventory_policy variant_inventory_policy backorders backorders_allowed",
}
# A name with one of these words has the role too.
_WORDS: dict[Role, str] = {
    "category": "category categories subcategory genre genres",
    "price": "price",
    # These say how an item has done or where it is filed, and not what it is.
    "bookkeeping": """rating ratings review reviews stars rank sales sold views loves likes count id sku url
        link image images img src barcode gtin ean upc date time created updated""",
}


def columns_for(attributes: pl.DataFrame, role: Role) -> list[str]:
    """List the attributes that have a role, the likeliest first."""
    words = {name: words_of(name) for name in attributes.columns[1:]}
    plain = {"".join(each): name for name, each in words.items()}
    usual = (name.replace("_", "") for name in _NAMES.get(role, "").split())
    telling = set(_WORDS.get(role, "").split())
    found = [plain[name] for name in usual if name in plain]
    return list(dict.fromkeys(found + [name for name, each in words.items() if telling.intersection(each)]))
