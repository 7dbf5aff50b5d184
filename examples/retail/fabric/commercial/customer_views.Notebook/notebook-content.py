# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "4f6960ad-0a59-562a-9928-e6ae1740cbc3",
# META       "default_lakehouse_name": "lh_marketing",
# META       "default_lakehouse_workspace_id": "feca35ac-5cda-5df9-88de-a6a463b5a1fe"
# META     }
# META   }
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.customer_value
# MAGIC TBLPROPERTIES (delta.enableChangeDataFeed = true)
# MAGIC AS
# MAGIC SELECT c.customer_id, c.may_contact, COUNT(*) AS orders, SUM(o.total) AS spent, MAX(o.order_date) AS last_order_date
# MAGIC FROM silver.customers AS c
# MAGIC JOIN silver.orders AS o ON o.customer_id = c.customer_id
# MAGIC GROUP BY c.customer_id, c.may_contact

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }

# MARKDOWN ********************

# The next two views are refreshed by every run: one reads the clock, and PySpark could read anything.
# No view reads them, so they take nothing else along.

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.lapsed_customers
# MAGIC AS
# MAGIC SELECT customer_id, spent, last_order_date
# MAGIC FROM gold.customer_value
# MAGIC WHERE may_contact AND last_order_date < DATE_SUB(CURRENT_DATE(), 90)

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

import fmlv
from pyspark.sql import Window
from pyspark.sql import functions as F


@fmlv.materialized_lake_view(name="gold.customer_segments", comment="Fifths by how lately, how often and how much")
def customer_segments():
    def fifth(column):
        return F.ntile(5).over(Window.orderBy(column))

    return spark.read.table("gold.customer_value").select(
        "customer_id",
        fifth("last_order_date").alias("recency"),
        fifth("orders").alias("frequency"),
        fifth("spent").alias("value"),
    )

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "synapse_pyspark"
# META }
