#include "progress/job/agreement.hpp"

#include <gtest/gtest.h>

namespace overlap::progress {
namespace {

class AgreementTest : public testing::Test {
 protected:
  AgreementTest() {
    agreement.join();
    agreement.join();
  }
  Agreement agreement;
};

TEST_F(AgreementTest, AllOffersMustStandAtOnce) {
  EXPECT_TRUE(agreement.offer(1));
  EXPECT_TRUE(agreement.withdraw(1));
  EXPECT_TRUE(agreement.offer(1));
  EXPECT_FALSE(agreement.agreed(1));
  EXPECT_TRUE(agreement.offer(1));
  EXPECT_TRUE(agreement.agreed(1));
}

TEST_F(AgreementTest, WhatIsAgreedCannotBeWithdrawn) {
  agreement.offer(1);
  agreement.offer(1);
  agreement.offer(2);
  EXPECT_FALSE(agreement.withdraw(1));
  agreement.offer(2);
  EXPECT_TRUE(agreement.agreed(2));
}

TEST_F(AgreementTest, AnOfferForTheNextAccessDoesNotCountForThisOne) {
  agreement.offer(1);
  EXPECT_FALSE(agreement.offer(2));
  EXPECT_FALSE(agreement.agreed(1));
}

TEST_F(AgreementTest, ARefusalHoldsForLaterAccessesOnly) {
  agreement.offer(1);
  agreement.offer(1);
  agreement.offer(2);
  agreement.refuse();
  EXPECT_FALSE(agreement.offer(2));
  EXPECT_TRUE(agreement.agreed(1));
  EXPECT_FALSE(agreement.agreed(2));
}

}  // namespace
}  // namespace overlap::progress
