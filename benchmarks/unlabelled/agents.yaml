# The 15 intents of clinc150's banking domain. The descriptions are model-written, from the names.
agents:
  - {name: account_blocked, description: Explains why an account is blocked or on hold.}
  - {name: balance, description: Tells how much money is in an account.}
  - {name: bill_balance, description: Tells how much is owed on a bill.}
  - {name: bill_due, description: Tells when a bill is due.}
  - {name: freeze_account, description: Freezes an account at its owner's request.}
  - {name: interest_rate, description: Tells the interest rate of an account.}
  - {name: min_payment, description: Tells the minimum payment on a bill.}
  - {name: order_checks, description: Orders new checks.}
  - {name: pay_bill, description: Pays a bill.}
  - {name: pin_change, description: Changes or resets a PIN.}
  - {name: report_fraud, description: Takes reports of fraud.}
  - {name: routing, description: Gives the bank's routing number.}
  - {name: spending_history, description: Tells how much was spent on something.}
  - {name: transactions, description: Lists recent transactions.}
  - {name: transfer, description: Transfers money between accounts.}
